// Package render computes the objects that a set's content produces for one cluster.
//
// Compile validates the content once. Render then selects the sources whose conditions are true and substitutes
// variables.
//
// Patches are applied to the manifests as written, before substitution. They therefore run once per version of a source
// instead of once per cluster, and the value of a Secret variable never reaches a patch library or its error messages.
// If the manifest itself is sensitive, those messages are redacted, and a patch may not move content into its name.
//
// The package does no I/O. It gets each ConfigMap and Secret from a Reader.
package render
