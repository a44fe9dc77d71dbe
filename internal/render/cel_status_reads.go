package render

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// readsClusterStatus reports whether the checked expression may read the Cluster's status, or a metadata field that
// the API server assigns. A move or a restore preserves neither.
func readsClusterStatus(checked *ast.AST) bool {
	identifiers := ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.IdentKind))
	return slices.ContainsFunc(identifiers, func(identifier ast.NavigableExpr) bool {
		return strings.TrimPrefix(identifier.AsIdent(), ".") == clusterVariable && !isPreservedByMove(listSelectedFields(identifier))
	})
}

// isPreservedByMove reports whether a move preserves everything under path in a Cluster.
func isPreservedByMove(path []string) bool {
	switch {
	case len(path) == 0:
		return false
	case path[0] == "metadata":
		return len(path) > 1 && !slices.Contains([]string{"uid", "creationTimestamp", "generation", "ownerReferences"}, path[1])
	default:
		return path[0] != "status"
	}
}

// listSelectedFields returns the chain of constant field names that the enclosing expressions select from operand.
func listSelectedFields(operand ast.NavigableExpr) []string {
	parent, ok := operand.Parent()
	if !ok {
		return nil
	}
	field, ok := getSelectedField(parent, operand)
	if !ok {
		return nil
	}
	return append([]string{field}, listSelectedFields(parent)...)
}

// getSelectedField returns the name of the field if parent is operand.name, operand["name"] or their optional forms.
func getSelectedField(parent, operand ast.Expr) (field string, ok bool) {
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName(), true
	}
	if parent.Kind() != ast.CallKind {
		return "", false
	}
	call := parent.AsCall()
	if !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) {
		return "", false
	}
	if arguments := call.Args(); arguments[0].ID() == operand.ID() && arguments[1].Kind() == ast.LiteralKind {
		field, ok = arguments[1].AsLiteral().Value().(string)
	}
	return field, ok
}
