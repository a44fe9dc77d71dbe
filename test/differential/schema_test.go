package differential_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// fieldType is an OpenAPI schema and a generator of values that are valid for it.
type fieldType struct {
	schema        tree
	generateValue func(*rand.Rand) any
}

// generateFields returns count fields. Each name starts with the field's type, to make a diff readable without the CRD.
func generateFields(random *rand.Rand, count, depth int) map[string]fieldType {
	names := []string{"string", "integer", "defaulted", "nullable", "set", "stringMap", "unknown", "oneOfUnion", "celUnion"}
	if depth > 0 {
		names = append(names, "object", "object", "defaultedObject", "atomicObject", "atomicList", "keyedList", "keyedList", "objectMap")
	}
	fields := map[string]fieldType{}
	for i := range count {
		name := pickItem(random, names)
		fields[fmt.Sprint(name, i)] = generateFieldType(random, name, depth)
	}
	return fields
}

func generateFieldType(random *rand.Rand, name string, depth int) fieldType {
	switch name {
	case "string":
		return newStringType()
	case "integer":
		return fieldType{tree{"type": "integer"}, func(r *rand.Rand) any { return r.Int64N(5) }}
	case "defaulted":
		return extendSchema(newStringType(), tree{"default": "default"})
	case "nullable":
		return extendSchema(newStringType(), tree{"nullable": true})
	case "set":
		schema := tree{"type": "array", "items": tree{"type": "string"}, "x-kubernetes-list-type": "set"}
		return fieldType{schema, func(r *rand.Rand) any { return []any{"a", "b", "c"}[r.IntN(3):] }}
	case "stringMap":
		return newMapType(newStringType())
	case "unknown":
		return fieldType{tree{"type": "object", "x-kubernetes-preserve-unknown-fields": true}, func(r *rand.Rand) any {
			return tree{fmt.Sprint("key", r.IntN(3)): true, "nested": tree{"count": r.Int64N(5), "items": []any{"a", "b"}}}
		}}
	case "oneOfUnion":
		return newUnionType(tree{"oneOf": []any{tree{"required": []any{"inline"}}, tree{"required": []any{"reference"}}}})
	case "celUnion":
		return newUnionType(tree{"x-kubernetes-validations": []any{tree{"rule": "has(self.inline) != has(self.reference)"}}})
	}
	nested := newObjectType(generateFields(random, 3, depth-1))
	switch name {
	case "defaultedObject":
		return extendSchema(nested, tree{"default": tree{}})
	case "atomicObject":
		return extendSchema(nested, tree{"x-kubernetes-map-type": "atomic"})
	case "atomicList":
		return newListType(nested)
	case "keyedList":
		return extendSchema(newListType(nested), tree{"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": []any{"name"}})
	case "objectMap":
		return newMapType(nested)
	}
	return nested
}

func extendSchema(field fieldType, extension tree) fieldType {
	mergeTree(field.schema, extension)
	return field
}

func newStringType() fieldType {
	return fieldType{tree{"type": "string"}, func(r *rand.Rand) any { return fmt.Sprint("value", r.IntN(9)) }}
}

func newObjectType(fields map[string]fieldType) fieldType {
	properties := tree{}
	for name, field := range fields {
		properties[name] = field.schema
	}
	return fieldType{tree{"type": "object", "properties": properties}, func(r *rand.Rand) any {
		value := tree{}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if r.IntN(4) > 0 {
				value[name] = fields[name].generateValue(r)
			}
		}
		return value
	}}
}

func newMapType(element fieldType) fieldType {
	return fieldType{tree{"type": "object", "additionalProperties": element.schema, "maxProperties": int64(10)}, func(r *rand.Rand) any {
		return tree{"first": element.generateValue(r), fmt.Sprint("key", r.IntN(3)): element.generateValue(r)}
	}}
}

func newListType(item fieldType) fieldType {
	item = extendSchema(item, tree{"required": []any{"name"}, "properties": tree{"name": tree{"type": "string"}}})
	return fieldType{tree{"type": "array", "items": item.schema, "maxItems": int64(10)}, func(r *rand.Rand) any {
		items := make([]any, 1+r.IntN(3))
		for i := range items {
			items[i] = item.generateValue(r)
			asTree(items[i])["name"] = fmt.Sprint("item", i)
		}
		return items
	}}
}

func newUnionType(constraint tree) fieldType {
	reference := newObjectType(map[string]fieldType{"target": newStringType(), "scope": extendSchema(newStringType(), tree{"default": "local"})})
	union := extendSchema(newObjectType(map[string]fieldType{"inline": newStringType(), "reference": reference}), constraint)
	union.generateValue = func(r *rand.Rand) any {
		value := tree{}
		mergeTree(value, pickItem(r, customUnionAlternatives))
		return value
	}
	return union
}
