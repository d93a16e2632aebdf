package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// TokenVariable is the environment variable that holds the token. There is no flag or setting for the
// token, since flags and settings end up in process lists and logs.
const TokenVariable = "VONK_UI_TOKEN"

const minTokenLength = 16

// ErrNoToken is returned when a server without a token is asked to listen on an address other than
// loopback.
var ErrNoToken = errors.New("the pages need a token: set " + TokenVariable + " to 16 or more random characters")

// Pages hold users' text, so only the server's own files may run as scripts.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

func loadToken() (string, error) {
	token := strings.TrimSpace(os.Getenv(TokenVariable))
	if token != "" && len(token) < minTokenLength {
		return "", fmt.Errorf("%s is too short: use %d or more random characters", TokenVariable, minTokenLength)
	}
	return token, nil
}

// guard checks the host, method and token of every request before any route sees it.
type guard struct {
	// token, if set, is required on loopback too.
	token    string
	loopback bool
	// name is the host that the server was told to listen on.
	name string
	next http.Handler
}

func (g *guard) locked() bool { return !g.loopback && g.token == "" }

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range securityHeaders {
		w.Header().Set(name, value)
	}
	switch open := r.URL.EscapedPath() == "/healthz"; {
	case g.loopback && !g.isOwnName(r.Host):
		http.Error(w, "this server listens on loopback, and answers only to localhost or a loopback address", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this server is read-only", http.StatusMethodNotAllowed)
	case !open && g.locked():
		http.Error(w, "this server is not on loopback, so "+ErrNoToken.Error()+", and start it again", http.StatusForbidden)
	case !open && g.token != "" && !g.isToken(requestToken(r)):
		w.Header().Set("WWW-Authenticate", `Basic realm="Vonk", charset="UTF-8"`)
		http.Error(w, "give the value of "+TokenVariable+" as the password, with any user name, or as a bearer token", http.StatusUnauthorized)
	default:
		g.next.ServeHTTP(w, r)
	}
}

// isOwnName checks the Host header against DNS rebinding: a web site that points its own name at 127.0.0.1
// would otherwise be allowed by its visitor's browser to read the pages.
func (g *guard) isOwnName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return IsLoopback(name) || strings.EqualFold(name, g.name)
}

// IsLoopback reports whether a host, without a port, means this machine alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// requestToken returns the token in the Authorization header. It never looks in the URL, which browsers
// and proxies record.
func requestToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// isToken compares hashes in constant time, so that timing reveals nothing of the token, not even its
// length.
func (g *guard) isToken(text string) bool {
	got, want := sha256.Sum256([]byte(strings.TrimSpace(text))), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
