package live

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// commonStatus has the status fields that most kinds share.
type commonStatus struct {
	ObservedGeneration observedGeneration `json:"observedGeneration"`
	Conditions         conditions         `json:"conditions"`
}

// observedGeneration decodes from a number or a string. A value that is not an integer, such as a hash, is not set.
type observedGeneration struct {
	value int64
	isSet bool
}

func (g *observedGeneration) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var text scalarText
	err := text.UnmarshalJSONFrom(decoder)
	value, parseErr := strconv.ParseInt(string(text), 10, 64)
	*g = observedGeneration{value: value, isSet: parseErr == nil}
	return err
}

// isStale reports whether a status with this observedGeneration describes another spec than the current one.
func (g *observedGeneration) isStale(metadata *metav1.ObjectMeta) bool {
	return g.isSet && metadata.Generation > 0 && g.value != metadata.Generation
}

func (g *observedGeneration) describeStale(metadata *metav1.ObjectMeta) Health {
	return newProgressing("the generation is %d, but the latest observed generation is %d", metadata.Generation, g.value)
}

// scalarText is the text of a string, a number or a boolean, and is empty for any other value. Custom resources use
// the same field names with different types.
type scalarText string

func (t *scalarText) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == jsontext.KindBeginObject || kind == jsontext.KindBeginArray || kind == jsontext.KindNull {
		return errors.WithStack(decoder.SkipValue())
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*t = scalarText(token.String())
	}
	return errors.WithStack(err)
}

type condition struct {
	Type               string             `json:"type"`
	Status             scalarText         `json:"status"`
	Reason             scalarText         `json:"reason"`
	Message            scalarText         `json:"message"`
	ObservedGeneration observedGeneration `json:"observedGeneration"`
}

func (c condition) isTrue() bool  { return strings.EqualFold(string(c.Status), "True") }
func (c condition) isFalse() bool { return strings.EqualFold(string(c.Status), "False") }

// isStale is false for an observedGeneration of 0, which is how some controllers encode an unset one.
func (c condition) isStale(generation int64) bool {
	return c.ObservedGeneration.value > 0 && c.ObservedGeneration.isSet && c.ObservedGeneration.value < generation
}

func (c condition) getCause() string { return string(cmp.Or(c.Message, c.Reason)) }

type conditions []condition

// find returns the condition of conditionType, or the zero value.
func (cs conditions) find(conditionType string) condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}
