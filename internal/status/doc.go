// Package status computes the conditions of bindings and sets, and the state of a set on each cluster, for the
// controller and the CLI alike. It does no I/O. Its messages and lists are bounded, and do not depend on the order of
// events.
package status
