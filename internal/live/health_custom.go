package live

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// customStatus has the fields of the common status conventions.
type customStatus struct {
	commonStatus
	Phase   scalarText `json:"phase"`
	State   scalarText `json:"state"`
	Message scalarText `json:"message"`
	// In Gateway API, these are lists of items with conditions. Other APIs use the names for other types.
	Parents   jsontext.Value `json:"parents"`
	Ancestors jsontext.Value `json:"ancestors"`
	Listeners jsontext.Value `json:"listeners"`
}

func assessCustomResource(object *partialObject) Health {
	if isEmptyValue(object.Status) {
		return Health{Status: Unreported, Message: "the object has no status yet"}
	}
	var status customStatus
	if err := decodeField(object.Status, &status); err != nil {
		return describeMalformed("status", err)
	}
	metadata := &object.Metadata
	if status.ObservedGeneration.isStale(metadata) {
		return status.ObservedGeneration.describeStale(metadata)
	}
	if health := assessConditions(status.Conditions, metadata.Generation); health.Status != Healthy {
		return health
	}
	if health := status.assessNestedConditions(metadata.Generation); health.Status != Healthy {
		return health
	}
	if slices.ContainsFunc(status.Conditions, condition.isPositive) {
		// Conditions supersede a phase, which an API may keep only for older clients.
		return Health{}
	}
	if health := assessPhase("phase", status.Phase); health.Status != Healthy {
		return health.withCause(string(status.Message))
	}
	return assessPhase("state", status.State).withCause(string(status.Message))
}

// isEmptyValue reports whether value consists only of maps, lists and nulls, like the default {parents: []}.
func isEmptyValue(value jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), LenientJSONOptions())
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return true
		}
		container, tokenCount := decoder.StackIndex(decoder.StackDepth())
		isName := container == jsontext.KindBeginObject && tokenCount%2 == 1
		if !isName && !strings.ContainsRune("{}[]n", rune(token.Kind())) {
			return false
		}
	}
}

func (s *customStatus) assessNestedConditions(generation int64) Health {
	for _, list := range []struct {
		itemName string
		encoded  jsontext.Value
	}{{"parent", s.Parents}, {"ancestor", s.Ancestors}, {"listener", s.Listeners}} {
		var items []nestedStatus
		if decodeField(list.encoded, &items) != nil {
			continue
		}
		for _, item := range items {
			if health := assessConditions(item.Conditions, generation); health.Status != Healthy {
				health.Message = list.itemName + " " + cmp.Or(item.ParentRef.Name, item.AncestorRef.Name, item.Name) + ": " + health.Message
				return health
			}
		}
	}
	return Health{}
}

// nestedStatus is the status of a route for one parent, of a policy for one ancestor, or of one listener of a Gateway.
type nestedStatus struct {
	Name        string         `json:"name"`
	ParentRef   namedReference `json:"parentRef"`
	AncestorRef namedReference `json:"ancestorRef"`
	Conditions  conditions     `json:"conditions"`
}

type namedReference struct {
	Name string `json:"name"`
}

// assessPhase accepts any value of status.field that does not clearly mean otherwise.
func assessPhase(field string, value scalarText) Health {
	switch strings.ToLower(string(value)) {
	case "failed":
		return Health{Status: Failed, Message: "status." + field + " is " + string(value)}
	case "pending", "progressing", "inprogress", "provisioning", "creating", "initializing", "installing", "deploying", "starting",
		"updating", "upgrading", "reconciling", "notready", "unavailable", "unhealthy", "degraded", "error", "failure":
		return newProgressing("status.%s is %s", field, value)
	}
	return Health{}
}
