package mesh

import (
	"crypto/x509"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/contract"
	"hydranet/internal/pki"
)

const (
	day     = 24 * time.Hour
	century = 36500 * day
)

// age gives the key at base a certificate of the cluster that has this much life left.
func age(t *testing.T, c *Cluster, base string, left time.Duration) pki.Pair {
	pair, err := pki.Load(base)
	require.NoError(t, err)
	name := pair.Cert.Subject.CommonName
	pair.Cert, err = c.authority.Certify(expiring(pki.Template(name, name), left), pair.Key.Public())
	require.NoError(t, err)
	require.NoError(t, pair.Save(base))
	return pair
}

func stored(t *testing.T, base string) *x509.Certificate {
	pair, err := pki.Load(base)
	require.NoError(t, err)
	return pair.Cert
}

func beatAs(t *testing.T, c *Cluster, host string, own pki.Pair) error {
	conn, err := link{own: own, authority: c.authority.Cert, token: c.token}.dial(host, CoordinatorName)
	require.NoError(t, err)
	defer conn.Close()
	_, err = meshv1.NewNodeServiceClient(conn).Heartbeat(t.Context(), &meshv1.HeartbeatRequest{Version: ownVersion()}, waitForReady)
	return err
}

// stopped is a node that has enrolled, and the base name of its pair.
func stopped(t *testing.T, o NodeOptions) (name, base string) {
	n, err := Join(t.Context(), o)
	require.NoError(t, err)
	n.Close()
	return n.Enrolled(), n.Path("node")
}

func TestCertificatesExpireAndANodeRenewsItsOwnWithANewKey(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	host := o.Invitation.Host
	name, base := stopped(t, o)
	for _, each := range []string{base, c.Path("coordinator")} {
		require.WithinDuration(t, time.Now().Add(90*day), stored(t, each).NotAfter, day)
	}
	require.WithinDuration(t, time.Now().Add(3650*day), stored(t, c.Path("authority")).NotAfter, day)

	old := age(t, c, base, 10*day)
	o.Invitation = Invitation{}
	n := join(t, o)
	require.Equal(t, name, n.Enrolled())
	require.WithinDuration(t, time.Now().Add(90*day), stored(t, base).NotAfter, day)
	require.NotEqual(t, pki.Fingerprint(old.Cert), pki.Fingerprint(stored(t, base)))
	require.NoError(t, beatAs(t, c, host, n.identity.link.current()))
	require.NoError(t, n.beat(t.Context(), false), "an open connection goes on")

	require.NoError(t, c.Revoke(name))
	require.ErrorContains(t, beatAs(t, c, host, old), "revoked")
	require.ErrorContains(t, n.renew(t.Context()), "revoked")
}

func TestAnExpiredNodeIsRefusedUntilItEnrolsAgainUnderItsName(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	o.Home, o.Name = c.home, "own"
	name, base := stopped(t, o)
	age(t, c, base, -day)
	require.NoError(t, c.amend(name, func(m *member) { m.Expires = time.Now().Add(-day) }))
	o.Invitation, o.Name = Invitation{}, ""
	_, err := Join(t.Context(), o)
	require.ErrorContains(t, err, "expired on")
	logged, _ := os.ReadFile(c.Path("security.log"))
	require.Contains(t, string(logged), expiredCertificate)

	o.Invitation, err = c.OwnInvitation(contract.RoleSandbox)
	require.NoError(t, err)
	require.Equal(t, name, join(t, o).Enrolled())
}

func TestAClusterWithEndlessCertificatesReplacesThem(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	pin := c.Pin()
	_, base := stopped(t, o)
	old := age(t, c, base, century)
	authority, err := pki.SelfSigned(pki.AuthorityTemplate(authorityName), c.authority.Key)
	require.NoError(t, err)
	require.NoError(t, pki.SaveCert(strings.TrimSuffix(base, "node")+"authority.pem", authority.Cert))
	require.NoError(t, c.withLock(func() error { age(t, c, c.Path("coordinator"), century); return authority.Save(c.Path("authority")) }))

	c, err = Open(c.home)
	require.NoError(t, err)
	require.Equal(t, pin, c.Pin())
	o.Invitation = Invitation{}
	n := join(t, o)
	n.renewIfDue(t.Context()) // the coordinator may have been reopening its port
	for _, each := range []string{base, c.Path("coordinator"), c.Path("authority")} {
		require.False(t, endless(stored(t, each)), each)
	}
	settings, err := c.Settings()
	require.NoError(t, err)
	require.WithinDuration(t, time.Now().Add(90*day), settings.EndlessUntil, day)
	require.Equal(t, settings.EndlessUntil, c.expiry(old.Cert))
	require.NoError(t, c.change(func(s *Settings) error { s.EndlessUntil = time.Now().Add(-day); return nil }))
	require.ErrorContains(t, c.permit(old.Cert, meshv1.NodeService_Heartbeat_FullMethodName), "expired on")
}

func TestARenewalThatWasCutShortIsFinishedAtTheNextStart(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	name, base := stopped(t, o)
	pair, err := pki.Load(base)
	require.NoError(t, err)
	require.NoError(t, pair.Save(strings.TrimSuffix(base, "node")+"renewed"))
	require.NoError(t, pki.SaveCert(base+".pem", c.coordinator.Cert))
	require.Equal(t, name, join(t, o).Enrolled())
}

func TestARosterFromABackupKnowsARenewedNodeButNoRevokedNamesake(t *testing.T) {
	c := newCluster(t)
	o := options(t, c)
	name, base := stopped(t, o)
	backup, err := c.member(name)
	require.NoError(t, err)
	backup.Expires = age(t, c, base, 10*day).Cert.NotAfter
	renewed := join(t, o).identity.link.current()
	require.NoError(t, c.amend(name, func(m *member) { *m = backup }))
	require.NoError(t, beatAs(t, c, o.Invitation.Host, renewed))

	require.NoError(t, c.Revoke(name))
	require.Equal(t, name, join(t, options(t, c)).Enrolled())
	require.ErrorContains(t, beatAs(t, c, o.Invitation.Host, renewed), "revoked")
}
