package jointoken

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"time"
)

// renewable is how old a token may be and still be recognised.
const renewable = 366 * 24 * time.Hour

var (
	tokenShape  = regexp.MustCompile(`[a-z2-7]{6}\.[a-z2-7]{16}`)
	base64Shape = regexp.MustCompile(`[A-Za-z0-9+/]{31,}={0,2}`)
)

// Renew replaces the group's earlier tokens in user data, plain or within base64, by the one for now. So a group whose
// user data cannot be made anew still launches machines that can join.
func (s Seed) Renew(userData []byte, nodeGroup string, now time.Time) []byte {
	current := []byte(s.Token(nodeGroup, now).Reveal())
	plain := func(text []byte) []byte {
		return tokenShape.ReplaceAllFunc(text, func(found []byte) []byte {
			for at := now; now.Sub(at) < renewable; at = at.Add(-Period) {
				if s.Token(nodeGroup, at).Reveal() == string(found) {
					return current
				}
			}
			return found
		})
	}
	return base64Shape.ReplaceAllFunc(plain(userData), func(found []byte) []byte {
		decoded, err := base64.StdEncoding.AppendDecode(nil, found)
		if renewed := plain(decoded); err == nil && !bytes.Equal(renewed, decoded) {
			return base64.StdEncoding.AppendEncode(nil, renewed)
		}
		return found
	})
}
