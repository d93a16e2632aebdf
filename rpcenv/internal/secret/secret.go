// Package secret finds the cluster secret and turns it into mutual TLS.
package secret

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Variable is the environment variable that holds the secret. It takes precedence over the file.
const Variable = "VONK_SECRET"

const minLength = 16

// Load returns the secret from the environment, or else from a file in the user's
// configuration folder. It creates that file on first use.
func Load() (string, error) {
	if value := os.Getenv(Variable); value != "" {
		return Check(value, Variable)
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no place for the cluster secret (%w): set %s", err, Variable)
	}
	path := filepath.Join(config, "vonk", "secret")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path)
	} else if err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users can read the cluster secret: run chmod 600 %s", path)
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", fmt.Errorf("cluster secret: %w", err)
	}
	return Check(string(data), path)
}

// Check trims a secret, and refuses it if it is short enough to guess.
func Check(secret, origin string) (string, error) {
	if secret = strings.TrimSpace(secret); len(secret) < minLength {
		return "", fmt.Errorf("the cluster secret in %s is too short: use at least %d random characters", origin, minLength)
	}
	return secret, nil
}

// create writes a new secret to a temporary file, and hard-links that file to path. So
// processes that start together agree on one secret, and never read a half-written file.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	if err := os.WriteFile(draft, []byte(New()+"\n"), 0o600); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// New returns a random secret.
func New() string { return rand.Text() + rand.Text() }
