// Package postgres starts a PostgreSQL server on loopback for a test.
package postgres

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Password is that of the server's only user. Its signs need escaping in a URL.
const Password = "open/sesame%4711"

// Start returns the URL of an empty database, which lasts until the test ends. Without
// PostgreSQL, it skips the test.
func Start(t testing.TB) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	bin := findPrograms(t)
	dir, err := os.MkdirTemp("", "vonk-postgres") //nolint:usetesting // another user cannot enter the test's own folder
	check(err)
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	passwordFile := filepath.Join(dir, "password")
	check(os.WriteFile(passwordFile, []byte(Password), 0o600))
	owner, err := unprivileged(dir, passwordFile)
	check(err)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, program), append([]string{"-D", "data"}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if output, err := command("initdb", "--no-sync", "-U", "vonk", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", passwordFile).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	var log string
	for range 5 { // another process may take the port first
		port, err := freePort()
		check(err)
		var isReady bool
		if log, isReady = serve(t, command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-F")); isReady {
			return fmt.Sprintf("postgres://%s@127.0.0.1:%s/postgres?sslmode=disable", url.UserPassword("vonk", Password), port)
		}
	}
	t.Fatalf("PostgreSQL did not start:\n%s", log)
	return ""
}

// findPrograms also looks where Debian keeps them, which is not on the PATH.
func findPrograms(t testing.TB) (dir string) {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(found) == 0 {
		t.Skip("this test needs PostgreSQL's initdb and postgres; on Debian, apt-get install postgresql")
	}
	return filepath.Dir(found[len(found)-1])
}

// unprivileged gives files to the user that the server will run as. PostgreSQL refuses to run as root.
func unprivileged(paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var uid, gid int
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &uid, &gid)
	for i := 0; err == nil && i < len(paths); i++ {
		err = os.Chown(paths[i], uid, gid)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// serve returns when the server is ready or has exited.
func serve(t testing.TB, server *exec.Cmd) (log string, isReady bool) {
	t.Helper()
	stderr, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); !isReady && lines.Scan(); {
		log += lines.Text() + "\n"
		isReady = strings.Contains(lines.Text(), "ready to accept connections")
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT) // nothing is kept, so the server may stop at once
		_ = server.Wait()
	})
	return log, isReady
}
