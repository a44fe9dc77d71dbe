package render

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"
)

// costTrackerVariable is the activation variable for an evaluation's costTracker. It is not a valid CEL identifier,
// so expressions cannot access it.
const costTrackerVariable = "@costTracker"

// costTracker accumulates the cost of one evaluation. It replaces CEL's own tracker, which counts a call only after it
// returns, ignores the size of nested values, and takes time quadratic in the length of a loop.
type costTracker struct {
	totalCost int64
	// operands is a stack of the evaluated arguments of the calls in progress.
	operands []ref.Val
}

func getCostTracker(activation interpreter.Activation) *costTracker {
	found, _ := activation.ResolveName(costTrackerVariable)
	return found.(*costTracker) // expression.evaluate always binds a *costTracker.
}

// addCost adds cost to the total. Above MaxCost it cancels the evaluation as CEL does, with a panic that Eval recovers,
// because the || operator could discard an error value.
func (t *costTracker) addCost(cost int64) {
	t.totalCost += cost
	if t.totalCost > MaxCost {
		panic(interpreter.EvalCancelledError{
			Cause:   interpreter.CostLimitExceeded,
			Message: fmt.Sprintf("cost limit exceeded: the limit for an expression is %d, so use fewer loops or smaller values", MaxCost),
		})
	}
}

// addCostTracking is a CEL decorator that wraps node so that executing it adds its cost. CEL decorates the arguments of
// a call before the call itself.
func addCostTracking(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch node := node.(type) {
	case callArgument:
		return node, nil // CEL decorates an attribute again for each field that is selected from it.
	case interpreter.InterpretableAttribute:
		return &trackedAttribute{InterpretableAttribute: node, trackedNode: trackedNode{InterpretableV2: node}}, nil
	case interpreter.InterpretableConst:
		return &trackedConstant{trackedNode: trackedNode{InterpretableV2: node}, value: node.Value()}, nil
	case interpreter.InterpretableCall:
		for i, arg := range node.Args() {
			arg.(callArgument).bindToCall(node, i) // Arguments are already decorated.
		}
	case interpreter.InterpretableConstructor:
		// computeValueCost cannot measure the fields of a struct.
		if node.Type() != types.ListType && node.Type() != types.MapType {
			return nil, errors.Errorf("a manifest cannot contain a value of type %s", node.Type().TypeName())
		}
	}
	return &trackedNode{InterpretableV2: node}, nil
}

// callArgument is a node that addCostTracking has wrapped. bindToCall records that it is the argument of call at index.
type callArgument interface {
	interpreter.InterpretableV2
	bindToCall(call interpreter.InterpretableCall, index int)
}

// trackedNode is a node with cost tracking. If it is the last argument of a call, it also adds the cost of that call,
// before the call runs. arity is 0 if the node is not an argument.
type trackedNode struct {
	interpreter.InterpretableV2
	function     string
	index, arity int
}

func (n *trackedNode) bindToCall(call interpreter.InterpretableCall, index int) {
	n.function, n.index, n.arity = call.Function(), index, len(call.Args())
}

func (n *trackedNode) Eval(activation interpreter.Activation) ref.Val {
	return n.Exec(interpreter.AsFrame(activation))
}

func (n *trackedNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	tracker := getCostTracker(frame)
	stackBase := len(tracker.operands)
	result := n.InterpretableV2.Exec(frame)
	tracker.operands = append(tracker.operands[:stackBase], result)
	tracker.addCost(computeStepCost(result))
	switch n.arity {
	case 0:
		tracker.operands = tracker.operands[:stackBase]
	case n.index + 1:
		tracker.addCallCost(n.function, tracker.operands[stackBase-n.index:])
	}
	return result
}

// trackedConstant and trackedAttribute preserve the interfaces that CEL's planner requires of the nodes they wrap.
type trackedConstant struct {
	trackedNode
	value ref.Val
}

func (c *trackedConstant) Value() ref.Val { return c.value }

type trackedAttribute struct {
	interpreter.InterpretableAttribute
	trackedNode
}

func (a *trackedAttribute) Eval(activation interpreter.Activation) ref.Val {
	return a.trackedNode.Eval(activation)
}

func (a *trackedAttribute) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return a.trackedNode.Exec(frame)
}

// Qualify and QualifyIfPresent are called when the attribute is used as an index, which CEL resolves without executing
// it. They evaluate the attribute only to add its cost.
func (a *trackedAttribute) Qualify(activation interpreter.Activation, object any) (any, error) {
	a.Eval(activation)
	return a.InterpretableAttribute.Qualify(activation, object)
}

func (a *trackedAttribute) QualifyIfPresent(activation interpreter.Activation, object any, presenceOnly bool) (any, bool, error) {
	a.Eval(activation)
	return a.InterpretableAttribute.QualifyIfPresent(activation, object, presenceOnly)
}
