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

// TokenVariable holds the token. There is no flag or setting for it, since those
// end up in process lists and logs.
const TokenVariable = "VONK_UI_TOKEN"

const shortestToken = 16

// ErrNoToken is why a server does not start on an address that others can reach.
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
	if token != "" && len(token) < shortestToken {
		return "", fmt.Errorf("%s is too short: use %d or more random characters", TokenVariable, shortestToken)
	}
	return token, nil
}

// guard stands before all routes.
type guard struct {
	// token, if there is one, is asked for on loopback too.
	token    string
	loopback bool
	// name is what the server was told to listen on.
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
	case !open && g.token != "" && !g.isToken(offered(r)):
		w.Header().Set("WWW-Authenticate", `Basic realm="Vonk", charset="UTF-8"`)
		http.Error(w, "give the value of "+TokenVariable+" as the password, with any user name, or as a bearer token", http.StatusUnauthorized)
	default:
		g.next.ServeHTTP(w, r)
	}
}

// isOwnName keeps out a web site that points its own name at 127.0.0.1, and would
// then be allowed by its visitor's browser to read the pages.
func (g *guard) isOwnName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return IsLoopback(name) || strings.EqualFold(name, g.name)
}

// IsLoopback reports whether a host, without a port, means this machine alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// offered never looks in the URL, which browsers and proxies record.
func offered(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// isToken compares hashes, so that the time gives away not even the length.
func (g *guard) isToken(text string) bool {
	got, want := sha256.Sum256([]byte(strings.TrimSpace(text))), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
