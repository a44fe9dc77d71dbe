package framework

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/util/keyutil"
)

// credentials contains the self-signed certificate that all servers and links of an Environment share, and the admin token.
type credentials struct {
	certificate tls.Certificate
	certPEM     []byte
	adminToken  string

	certFile, keyFile, tokenFile string
}

func newCredentials(dir string) (*credentials, error) {
	certPEM, keyPEM, err := generateSelfSignedCertificate()
	if err != nil {
		return nil, err
	}
	creds := &credentials{
		certPEM: certPEM, adminToken: rand.Text(),
		certFile: filepath.Join(dir, "tls.crt"), keyFile: filepath.Join(dir, "tls.key"), tokenFile: filepath.Join(dir, "tokens.csv"),
	}
	tokens := []byte(creds.adminToken + ",admin,admin,system:masters\n")
	for path, data := range map[string][]byte{creds.certFile: certPEM, creds.keyFile: keyPEM, creds.tokenFile: tokens} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return nil, errors.WithStack(err)
		}
	}
	creds.certificate, err = tls.X509KeyPair(certPEM, keyPEM)
	return creds, errors.WithStack(err)
}

func generateSelfSignedCertificate() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "test-framework"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, errors.WithStack(err)
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM, errors.WithStack(err)
}

// Certificate returns a serving certificate for 127.0.0.1, for example for a webhook, and the CA bundle that verifies it.
// The certificate and its key are also in Dir, as tls.crt and tls.key.
func (e *Environment) Certificate() (certificate tls.Certificate, caBundle []byte) {
	return e.credentials.certificate, e.credentials.certPEM
}
