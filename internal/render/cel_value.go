package render

import (
	"math"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// convertCELValue converts result to one of the value types of a manifest.Tree.
func convertCELValue(result ref.Val) (any, error) {
	switch result := result.(type) {
	case types.Null:
		return nil, nil // nil represents null.
	case types.String, types.Int, types.Bool, types.Double:
		return result.Value(), nil
	case types.Uint:
		if result > math.MaxInt64 {
			return nil, errors.New("the number is too large")
		}
		return int64(result), nil
	case types.Bytes:
		return string(result), nil
	case types.Timestamp, types.Duration:
		return result.ConvertToType(types.StringType).Value(), nil
	case *types.Optional:
		if !result.HasValue() {
			return nil, errors.New("the value is missing: set a default with orValue")
		}
		return convertCELValue(result.GetValue())
	case traits.Mapper:
		return convertCELMap(result)
	case traits.Lister:
		return convertCELList(result)
	default:
		return nil, errors.Errorf("a manifest cannot contain a value of type %s", result.Type().TypeName())
	}
}

// convertCELItem converts a list item or map value. It rejects invalid UTF-8, which JSON encoding would replace.
func convertCELItem(result ref.Val) (any, error) {
	item, err := convertCELValue(result)
	if text, ok := item.(string); ok && !utf8.ValidString(text) {
		return nil, errors.New("a list or map contains bytes that are not UTF-8 text: use base64.encode")
	}
	return item, err
}

func convertCELList(list traits.Lister) ([]any, error) {
	items := []any{}
	for it := list.Iterator(); it.HasNext() == types.True; {
		item, err := convertCELItem(it.Next())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func convertCELMap(entries traits.Mapper) (manifest.Tree, error) {
	tree := manifest.Tree{}
	for it := entries.Iterator(); it.HasNext() == types.True; {
		key, ok := it.Next().(types.String)
		if !ok {
			return nil, errors.New("the keys of a map must be strings")
		}
		item, err := convertCELItem(entries.Get(key))
		if err != nil {
			return nil, err
		}
		tree[string(key)] = item
	}
	return tree, nil
}
