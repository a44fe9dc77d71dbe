// Package management reads sets and Clusters from the management cluster, evaluates which Clusters a set selects, and
// caches and writes bindings. The objects that it returns may be shared with a cache, and must not be modified.
package management
