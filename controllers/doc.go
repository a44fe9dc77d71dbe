// Package controllers has the reconcilers that run in the management cluster. ResourceSet and GlobalResourceSet share
// all three:
//
//   - ResourceSetBindingReconciler syncs one set to one cluster. It is the only writer of bindings, and the only
//     reconciler that connects to workload clusters.
//   - ResourceSetReconciler aggregates bindings into a set's status, advances rollouts, and owns the finalizer.
//   - MoveLabelReconciler removes the clusterctl move label from sources that no set uses.
package controllers
