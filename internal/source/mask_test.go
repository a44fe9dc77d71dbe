package source

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
)

func TestErrorsOmitTheDigestOfRevision(t *testing.T) {
	g, id := NewWithT(t), ID{Kind: "Secret", Name: "globalresourceset.cni.v2.0123456789ab.10"}
	err := errors.Wrap(MaskError(errors.Wrapf(ErrNotFound, "secrets %q", id.Name)), id.String())
	g.Expect(err).To(MatchError(`Secret/globalresourceset.cni.v2.*.10: secrets "globalresourceset.cni.v2.*.10": not found`))
	g.Expect(err).To(MatchError(ErrNotFound))
	g.Expect(ID{Kind: "Secret", Name: "cni.0123456789ab.0"}.String()).To(Equal("Secret/cni.0123456789ab.0"))
}
