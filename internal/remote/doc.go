// Package remote connects to workload clusters.
//
// A Connection is one HTTP/2 connection to one cluster, whose identity is read when it opens. It carries requests,
// discovery and watches. If the server is down or belongs to another cluster, the Connection closes
// permanently, so that no state cached through it can be used once it is stale. While it is idle, it
// checks the identity at most twice a minute.
//
// A Pool keeps a Connection to each cluster that has a Subscriber. It probes in the background, and notifies the
// subscribers when the result changes. It reports an outage only after several failures, and withholds the Connection
// until then. A new token and a Retry-After delay apply to the cluster, so they outlive a Connection.
//
// Requests use client-go's transport, but not its request builder or reflector. Those read responses of any size,
// log bodies, and hide a failing watch, which would leave a stale Ready condition.
package remote
