package management

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// newRandomBinding returns a binding with objectCount applied objects, whose names do not compress.
func newRandomBinding(objectCount, nameLength int) *addonsv1.ResourceSetBinding {
	random, binding := rand.New(rand.NewPCG(1, 0)), &addonsv1.ResourceSetBinding{}
	newDigest := func() string { return fmt.Sprintf("%016x", random.Uint64()) }
	for range objectCount {
		name := make([]byte, nameLength)
		for i := range name {
			name[i] = "abcdefghijklmnopqrstuvwxyz0123456789"[random.IntN(36)]
		}
		binding.Spec.Objects = append(binding.Spec.Objects, addonsv1.AppliedObject{
			Kind: "ConfigMap", Namespace: "default", Name: string(name), Source: "ConfigMap/main", Created: true,
			UID: types.UID(newDigest() + newDigest()), Hash: newDigest(), FieldsDigest: newDigest(), VerifiedState: newDigest(),
		})
	}
	return binding
}

func TestLargeInventoryFitsInBinding(t *testing.T) {
	for _, c := range []struct {
		objectCount, nameLength int
		isCompressed            bool
	}{{3000, 20, false}, {6000, 63, true}, {3000, 253, true}} {
		g, binding := NewWithT(t), newRandomBinding(c.objectCount, c.nameLength)
		stored := binding.DeepCopy()
		g.Expect(CompressInventory(&stored.Spec)).To(Succeed())
		isCompressed := stored.Spec.Objects == nil
		g.Expect(isCompressed).To(Equal(c.isCompressed))
		g.Expect(json.Marshal(stored)).To(WithTransform(func(body []byte) int { return len(body) }, BeNumerically("<", 1400<<10)))
		g.Expect(expandInventory(stored).Spec.Objects).To(Equal(binding.Spec.Objects))
	}
}

func TestInventoryBeyondLimitIsRejected(t *testing.T) {
	NewWithT(t).Expect(CompressInventory(&newRandomBinding(6000, 253).Spec)).To(MatchError(ContainSubstring("6000 current and stale objects exceeds 960 KiB")))
}

func TestCorruptInventoryEmptiesRecord(t *testing.T) {
	binding := &addonsv1.ResourceSetBinding{Spec: addonsv1.ResourceSetBindingSpec{Record: addonsv1.Record{Sequence: 3}, CompressedObjects: []byte("text")}}
	NewWithT(t).Expect(expandInventory(binding).Spec).To(BeZero())
}
