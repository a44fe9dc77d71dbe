package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestWasDeletedWithoutFinalizer(t *testing.T) {
	g := NewWithT(t)
	g.Expect(wasDeletedWithoutFinalizer(newSet("a", addFinalizer))).To(BeTrue())
	g.Expect(wasDeletedWithoutFinalizer(newSet("a", addFinalizer, markDeleted))).To(BeFalse(), "the finalizer delayed the deletion")
	g.Expect(wasDeletedWithoutFinalizer(newSet("a", addFinalizer, markMoved))).To(BeFalse(), "a move must not delete bindings")
	g.Expect(wasDeletedWithoutFinalizer(newSet("a"))).To(BeFalse(), "the finalizer was never added, or a user removed it")
}
