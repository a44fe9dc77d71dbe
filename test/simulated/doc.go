// Package simulated is a lightweight in-memory API server, for benchmarks with more workload clusters than real servers
// allow. Do not use it to test behaviour, and label benchmark results from it as simulated.
//
// It serves the discovery data and built-in objects of a real server, and stores written objects in memory. It supports
// get, list, watch, create, apply, merge patch and delete, with full or metadata-only responses. It has no validation,
// defaulting, admission or field manager conflicts, and a watch cannot resume from an earlier resourceVersion.
package simulated
