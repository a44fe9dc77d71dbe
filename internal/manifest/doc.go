// Package manifest parses YAML and JSON manifests into objects that are ready to apply.
//
// Load decompresses each file, splits it into documents and parses the documents in parallel. Each document is
// converted to a Tree, with scalars resolved as kubectl resolves them, and NewObject converts a Tree to an Object.
// An Object stores its content as encoded JSON, which is smaller than a Tree and can be shared by all clusters.
//
// The package works on YAML nodes instead of using sigs.k8s.io/yaml, because it needs information that this library
// discards: line numbers, whether a scalar was quoted, and the size of an alias before it is expanded.
package manifest
