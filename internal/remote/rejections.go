package remote

import "k8s.io/apimachinery/pkg/types"

// maxRecordedRejections limits the memory that RecordRejection uses for one connection.
const maxRecordedRejections = 10_000

type rejection struct {
	uid        types.UID
	statusCode int32
}

// RecordRejection records that the server rejected a request for the object with uid, and reports whether it has
// already done so with statusCode on this connection. It lets a caller that keeps no state between retries log once.
func (c *Connection) RecordRejection(uid types.UID, statusCode int32) (repeated bool) {
	key := rejection{uid: uid, statusCode: statusCode}
	_, repeated = c.rejections.Get(key)
	c.rejections.Add(key, struct{}{})
	return repeated
}
