package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

// deadAddress returns a loopback address that refuses connections. The near end
// of a connection holds its port, so no other test can start listening there.
func deadAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn := must(dialer.Dial("tcp", listener.Addr().String()))
	t.Cleanup(func() { _, _ = conn.Close(), listener.Close() })
	return conn.LocalAddr().String()
}

func TestAWrongSecretIsNamed(t *testing.T) {
	c := newSandbox(t).cluster(0)
	c.sandbox = c.with("VONK_SECRET=" + rpcenv.NewSecret())
	c.submit(probe, "greet").failsWith("secret", "VONK_SECRET")
	c.start(vonk, "worker", c.url, "--ui-port=0").failsWith("secret", "VONK_SECRET")
	c.start(vonk, "status", c.url).failsWith("secret")
	c.with("VONK_SECRET=short").start(vonk, "master", "--port=0", "--ui-port=0").failsWith("too short")
}

func TestAMissingMasterIsNamed(t *testing.T) {
	address := deadAddress(t)
	c := &cluster{sandbox: newSandbox(t), url: "vonk://" + address}
	c.start(vonk, "status", c.url).failsWith(address, "refused")
	wantText(t, c.submit(probe, "greet").logs("cannot reach a master.*"), address, "refused")
	wantText(t, c.start(vonk, "worker", c.url, "--ui-port=0").logs("cannot reach a master.*"), address, "refused")
}

func TestOneOfTheListedMastersIsEnough(t *testing.T) {
	c := newSandbox(t).cluster(0)
	c.url = strings.Replace(c.url, "vonk://", "spark://"+deadAddress(t)+",", 1)
	c.addWorker()
	c.submit(probe, "count", corpus).prints(wordCounts())
	c.awaitApplication("probe", "finished")
}

func TestAPortInUseIsNamed(t *testing.T) {
	c := newSandbox(t).cluster(0)
	port := c.url[strings.LastIndexByte(c.url, ':')+1:]
	for flag, other := range map[string]string{"--port": "--ui-port=0", "--ui-port": "--port=0"} {
		master := c.start(vonk, "master", flag, port, other)
		if master.failsWith(port, "in use", flag); master.stdout() != "" {
			t.Errorf("a master that cannot have its %s printed %q", flag, master.stdout())
		}
		c.start(vonk, "worker", c.url, flag, port, other).failsWith(port, "in use", flag)
	}
	c.submit("--conf", "driver.port="+port, probe, "greet").failsWith(port, "in use")
}

func TestAMissingInitIsNamed(t *testing.T) {
	newSandbox(t).localCluster().submit(noInit).failsWith("rdd.Init")
}

func TestARequestThatNoWorkerCanMeetIsExplained(t *testing.T) {
	c := newSandbox(t).cluster(1)
	memory, cores := c.submit("--executor-memory=8g", probe, "greet"), c.submit("--executor-cores=3", probe, "-greeting=hi", "greet")
	wantText(t, memory.logs("no worker is large enough.*"), "8.0 GiB", "4.0 GiB", "executor.memory")
	wantText(t, cores.logs("no worker is large enough.*"), "3 cores", "1 core ", "executor.cores")
	c.addWorker("--cores=3")
	cores.prints("hi\n")
}

func TestADriverThatExecutorsCannotReachIsNamed(t *testing.T) {
	c, address := newSandbox(t).cluster(2), deadAddress(t)
	c.submit("--conf", "driver.host="+address, probe, "greet").failsWith("cannot reach the driver at "+address, "driver.host")
}

func TestAnExecutorCommandThatCannotRunIsNamed(t *testing.T) {
	c := newSandbox(t).cluster(2)
	foreign := filepath.Join(c.dir, "foreign")
	check(t, os.WriteFile(foreign, []byte("\x7fELF for some other machine"), 0o700))
	c.submit("--conf", "executor.command="+foreign, probe, "greet").failsWith("not built for this worker", runtime.GOOS+"/"+runtime.GOARCH)
}

func TestAnOutputFolderThatIsNotSharedIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	c := newSandbox(t).cluster(2)
	c.prefix = []string{"env", "-C", c.dir}
	// This path leads to a different folder in each process, as on two machines.
	c.submit(probe, "save", corpus, "/proc/self/cwd/out").failsWith("must share the output folder")
	out := filepath.Join(c.dir, "out")
	if _, err := os.Stat(out); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a partial output is left: %v", err)
	}
	c.submit(probe, "save", corpus, out).succeeds()
	if files := must(os.ReadDir(out)); len(files) != 7 || files[0].Name() != "_SUCCESS" {
		t.Errorf("the shared output holds %v", files)
	}
}

func TestGarbageOnAPortEndsThatConnectionOnly(t *testing.T) {
	c := newSandbox(t).cluster(2)
	job := c.gatedCount()
	job.midReduce()
	for _, address := range []string{strings.TrimPrefix(c.url, "vonk://"), c.state().Workers[0].Address} {
		for _, garbage := range [][]byte{[]byte("GET / HTTP/1.1\r\n\r\n"), bytes.Repeat([]byte{0xff}, 1000)} {
			conn := must(net.Dial("tcp", address))
			check(t, conn.SetDeadline(time.Now().Add(patience)))
			must(conn.Write(garbage))
			if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s stayed open after %.20q", address, garbage)
			}
			check(t, conn.Close())
		}
	}
	job.finishes()
	if lost := fmt.Sprint(job.events("ExecutorRemoved")); lost != "[]" {
		t.Errorf("the job lost executors: %s", lost)
	}
}
