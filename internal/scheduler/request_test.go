package scheduler

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestRequestWithoutQueueIsUsable(t *testing.T) {
	request := Request[int]{Key: 1, Priority: PriorityFanOut}
	NewWithT(t).Expect(request.ReleaseWorker).NotTo(Panic())
}
