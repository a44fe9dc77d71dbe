package merge

import (
	"slices"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// listItems pairs the items of the two lists. The manifest's items are in its order, and every other item stays before
// the item that follows it in the live list.
func (n *node) listItems() []*node {
	desired, current := asList(n.desired), asList(n.live)
	getElement := n.selectItemIdentity()
	desiredElements, liveElements := make([]fieldpath.PathElement, len(desired)), make([]fieldpath.PathElement, len(current))
	isDesired := map[string]bool{}
	for i, item := range desired {
		desiredElements[i] = getElement(i, item)
		isDesired[desiredElements[i].String()] = true
	}
	for i, item := range current {
		liveElements[i] = getElement(i, item)
	}
	liveIndexes, isPaired := pairItems(desiredElements, liveElements, current)

	var items []*node
	nextIndex := 0
	addUnpairedItems := func(endIndex int) {
		for ; nextIndex < endIndex; nextIndex++ {
			if element := liveElements[nextIndex]; !isPaired[nextIndex] {
				items = append(items, n.initChild(&node{
					element: element, liveIndex: nextIndex, live: current[nextIndex], inLive: true, isSurplusDuplicate: isDesired[element.String()],
				}))
			}
		}
	}
	for i, liveIndex := range liveIndexes {
		item := &node{element: desiredElements[i], token: strconv.Itoa(i), desired: desired[i], inManifest: true}
		if liveIndex >= 0 {
			addUnpairedItems(liveIndex)
			item.element, item.liveIndex, item.live, item.inLive = liveElements[liveIndex], liveIndex, current[liveIndex], true
		}
		items = append(items, n.initChild(item))
	}
	addUnpairedItems(len(current))
	return items
}

// pairItems returns the index of the live item for each desired element, or -1. Repeated keys are paired in order.
func pairItems(desiredElements, liveElements []fieldpath.PathElement, current []any) (liveIndexes []int, isPaired []bool) {
	indexesByElement := map[string][]int{}
	for i, element := range liveElements {
		indexesByElement[element.String()] = append(indexesByElement[element.String()], i)
	}
	liveIndexes, isPaired = slices.Repeat([]int{-1}, len(desiredElements)), make([]bool, len(liveElements))
	for i, element := range desiredElements {
		if indexes := indexesByElement[element.String()]; len(indexes) > 0 {
			liveIndexes[i], isPaired[indexes[0]], indexesByElement[element.String()] = indexes[0], true, indexes[1:]
		}
	}
	// A manifest may omit a key that has a default.
	for i, element := range desiredElements {
		for j := 0; liveIndexes[i] < 0 && element.Key != nil && j < len(current); j++ {
			if !isPaired[j] && len(*element.Key) < len(*liveElements[j].Key) && matchesItem(element, j, current[j]) {
				liveIndexes[i], isPaired[j] = j, true
			}
		}
	}
	return liveIndexes, isPaired
}

// selectItemIdentity returns the function that identifies an item of the list n: by key, by value or by index.
func (n *node) selectItemIdentity() func(index int, item any) fieldpath.PathElement {
	if n.isAtomic() {
		return func(index int, _ any) fieldpath.PathElement { return fieldpath.IndexElement(index) }
	}
	keyNames := n.findKeyNames()
	return func(_ int, item any) fieldpath.PathElement {
		if len(keyNames) == 0 {
			return fieldpath.ValueElement(value.NewValueInterface(item))
		}
		keys := value.FieldList{}
		for _, name := range keyNames {
			if key, found := asTree(item)[name]; found {
				keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(key)})
			} else if name == protocolKey && n.pair.isBuiltIn {
				keys = append(keys, value.Field{Name: name, Value: value.NewValueInterface(defaultProtocol)})
			}
		}
		return fieldpath.PathElement{Key: &keys}
	}
}

// findKeyNames returns the sorted names of the fields that identify the items of the list n.
func (n *node) findKeyNames() (names []string) {
	addNames := func(element fieldpath.PathElement) {
		for i := 0; element.Key != nil && i < len(*element.Key); i++ {
			if name := (*element.Key)[i].Name; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, o := range n.owners {
		o.children.Members.Iterate(addNames)
		o.children.Children.Iterate(addNames)
	}
	lacksName := func(item any) bool { return asTree(item)["name"] == nil }
	if len(n.pair.entries) == 0 && !slices.ContainsFunc(asList(n.live), lacksName) && !slices.ContainsFunc(asList(n.desired), lacksName) {
		// Without any managedFields, replacing the list would remove the containers and variables that others added.
		return []string{"name"}
	}
	slices.Sort(names)
	return names
}
