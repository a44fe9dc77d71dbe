package render

import (
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// MaxCost bounds the cost of one evaluation of an expression. An evaluation step, a list item and ten bytes of text
// each cost about 1.
const MaxCost = 100_000

const (
	bytesPerCost = 10
	// keyCostDivisor is how many times cheaper it is to hash a key, or list a map's keys, than to call a function on it.
	keyCostDivisor = 10
	// patternByteCost is the cost of parsing one byte of a regular expression, where a few bytes can denote a large class.
	patternByteCost = 4
)

// computeStepCost returns the cost of an evaluation step that produced result. It includes what CEL can do with result
// without a function call: use a string as a map key, or iterate over a map.
func computeStepCost(result ref.Val) int64 {
	switch result := result.(type) {
	case types.String:
		return 1 + int64(len(result))/bytesPerCost/keyCostDivisor
	case traits.Mapper:
		return 1 + getSize(result)/keyCostDivisor
	default:
		return 1
	}
}

// addCallCost adds the cost of a call before the call runs. By default a function is assumed to read each of args once;
// only functions that do much less or much more work are special cases.
func (t *costTracker) addCallCost(function string, args []ref.Val) {
	_, firstIsList := args[0].(traits.Lister)
	_, lastIsMap := args[len(args)-1].(traits.Mapper)
	switch {
	case function == operators.Add && firstIsList:
		args = args[1:] // A comprehension appends to its accumulator with +, which does not read the accumulator.
	case function == operators.In && lastIsMap:
		args = args[:1]
	}
	for _, arg := range args {
		t.addCost(computeValueCost(arg, MaxCost) - 1) // computeStepCost has already counted 1.
	}
	if len(args) > 1 {
		t.addSuperlinearCost(function, args)
	}
}

// addSuperlinearCost adds the extra cost of functions whose work is the product of the sizes of their arguments.
func (t *costTracker) addSuperlinearCost(function string, args []ref.Val) {
	switch function {
	case "indexOf", "lastIndexOf", "sets.contains", "sets.equivalent", "sets.intersects":
		t.addCost(computeValueCost(args[0], MaxCost) * getSize(args[1]))
	case "join":
		t.addCost(getSize(args[0]) * int64(len(getString(args[1]))) / bytesPerCost)
	case "replace":
		count := int64(strings.Count(getString(args[0]), getString(args[1])))
		if limit, ok := args[len(args)-1].(types.Int); ok && limit >= 0 {
			count = min(count, int64(limit))
		}
		t.addCost(count * int64(len(getString(args[2]))) / bytesPerCost)
	case overloads.Matches:
		t.addCost(int64(len(getString(args[1]))) * patternByteCost)
		if pattern, err := syntax.Parse(getString(args[1]), syntax.Perl); err == nil {
			t.addCost(computeValueCost(args[0], MaxCost) * countRegexpStates(pattern))
		}
	}
}

// countRegexpStates estimates the number of states of the compiled pattern. Matching may visit every state for every
// input character.
func countRegexpStates(pattern *syntax.Regexp) int64 {
	total := int64(1)
	if pattern.Op == syntax.OpLiteral {
		total = int64(len(pattern.Rune))
	}
	for _, part := range pattern.Sub {
		total += countRegexpStates(part) * int64(max(pattern.Min, pattern.Max, 1))
	}
	return total
}

// computeValueCost returns the size of v in cost units. It stops counting when the total exceeds limit.
func computeValueCost(v ref.Val, limit int64) int64 {
	total := int64(1)
	switch v := v.(type) {
	case types.String:
		total += int64(len(v)) / bytesPerCost
	case types.Bytes:
		total += int64(len(v)) / bytesPerCost
	case types.Double:
		// The CEL function format prints every digit.
		total += int64(len(strconv.FormatFloat(float64(v), 'f', -1, 64))) / bytesPerCost
	case *types.Optional:
		if v.HasValue() {
			total += computeValueCost(v.GetValue(), limit)
		}
	case traits.Iterable:
		for it := v.Iterator(); total <= limit && it.HasNext() == types.True; {
			item := it.Next()
			if entries, ok := v.(traits.Mapper); ok {
				total += computeValueCost(entries.Get(item), limit-total)
			}
			total += computeValueCost(item, limit-total)
		}
	}
	return total
}

func getSize(v ref.Val) int64 {
	var size types.Int
	if sized, ok := v.(traits.Sizer); ok {
		size, _ = sized.Size().(types.Int)
	}
	return int64(size)
}

func getString(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}
