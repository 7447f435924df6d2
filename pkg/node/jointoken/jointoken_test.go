package jointoken

import (
	"testing"
	"time"
)

// An operator must accept the tokens that another release's provision gave to machines.
func TestTokensStayTheSameAcrossReleases(t *testing.T) {
	token := Seed("seed").Token("batch", time.Unix(1_700_000_000, 0))
	if token.Reveal() != "xvrwf4.7lfh5a46bcrr6le7" || token.Expires.Unix() != 1700049600 {
		t.Errorf("got %s, until %d", token.Reveal(), token.Expires.Unix())
	}
}
