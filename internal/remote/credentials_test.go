package remote

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func requireToken(token string) fault {
	return func(r *http.Request) (*http.Response, error) {
		if getToken(r) == token {
			return nil, nil
		}
		return newResponse(http.StatusUnauthorized, "", ""), nil
	}
}

func TestHashConfigIgnoresOnlyTheValueOfTheToken(t *testing.T) {
	hashWith := func(mutate func(*rest.Config)) string {
		config := &rest.Config{Host: "https://127.0.0.1:1", BearerToken: "first", Proxy: http.ProxyURL(&url.URL{Host: "127.0.0.1:2"})}
		mutate(config)
		return HashConfig(config)
	}
	g, original := NewWithT(t), hashWith(func(*rest.Config) {})
	g.Expect(hashWith(func(c *rest.Config) { c.BearerToken = "second" })).To(Equal(original))
	for name, mutate := range map[string]func(*rest.Config){
		"server":             func(c *rest.Config) { c.Host += "0" },
		"proxy":              func(c *rest.Config) { c.Proxy = http.ProxyURL(&url.URL{Host: "127.0.0.1:3"}) },
		"no proxy":           func(c *rest.Config) { c.Proxy = nil },
		"server name":        func(c *rest.Config) { c.ServerName = "localhost" },
		"insecure":           func(c *rest.Config) { c.Insecure = true },
		"CA":                 func(c *rest.Config) { c.CAData = []byte("x") },
		"client certificate": func(c *rest.Config) { c.CertData = []byte("x") },
		"client key":         func(c *rest.Config) { c.KeyData = []byte("x") },
		"user name":          func(c *rest.Config) { c.Username = "x" },
		"password":           func(c *rest.Config) { c.Password = "x" },
		"impersonated user":  func(c *rest.Config) { c.Impersonate.UserName = "x" },
		"impersonated extra": func(c *rest.Config) { c.Impersonate.Extra = map[string][]string{"x": {"y"}} },
		"no token":           func(c *rest.Config) { c.BearerToken = "" },
	} {
		g.Expect(hashWith(mutate)).NotTo(Equal(original), name)
	}
}

func TestNewTokenKeepsTheConnectionAndAnotherServerReplacesIt(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.Expect(f.setConfig(f.server.newConfig("second"))).To(BeIdenticalTo(conn))
		f.Expect(f.sendWrite(conn, "/one")).To(Succeed())
		f.Expect(f.server.takeRequests()).To(ConsistOf(HaveField("Token", "second")))

		config := f.server.newConfig("second")
		config.Host += ":1"
		f.Expect(f.setConfig(config)).NotTo(Or(BeNil(), BeIdenticalTo(conn)))
		f.Expect(conn.Err()).To(HaveOccurred())
	})
}

func TestOutdatedConfigOfOneSubscriberDoesNotRestoreTheOldToken(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.pool.Acquire(testClusterKey, f.server.newConfig("outdated"), Subscriber{Name: "other", OnChange: func() {}})
		advanceClock(0)
		f.Expect(f.sendWrite(conn, "/one")).To(Succeed())
		f.Expect(f.server.takeRequests()).To(ConsistOf(HaveField("Token", "first")))
	})
}

func TestRequestIsRepeatedIfItsTokenIsReplacedInFlight(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		conn := f.connectAndWatch()
		f.server.setFault(func(r *http.Request) (*http.Response, error) {
			time.Sleep(time.Second)
			return requireToken("second")(r)
		})
		result := make(chan error, 1)
		go func() { result <- f.sendWrite(conn, "/one") }()
		advanceClock(0)
		f.Expect(f.setConfig(f.server.newConfig("second"))).To(BeIdenticalTo(conn))
		f.Expect(<-result).To(Succeed())
	})
}

func TestTokenThatFixesA401TakesEffectAtOnceAndIsNoReconnect(t *testing.T) {
	runWithCluster(t, func(f *clusterFixture) {
		f.connectAndWatch()
		f.server.setFault(requireToken("second"))
		advanceClock(time.Hour)
		f.Expect(f.listNotifiedErrors()).To(HaveEach(MatchError(errUnauthorized)))

		_, _ = f.setConfig(f.server.newConfig("second"))
		f.Expect(f.acquireConnection()).NotTo(BeNil())
		f.Expect(f.pool.CountReconnects(testClusterKey)).To(BeZero())
	})
}
