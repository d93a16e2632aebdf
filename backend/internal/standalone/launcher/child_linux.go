package launcher

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes wakes a stopped executor when its worker dies, so that it can
// notice and exit. The kernel does that for an orphaned group anyway, but not if
// the process that adopts it is in the same session, as in some containers.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
}

// awaitStop returns when all threads of a child have stopped, or it has ended.
// Until then, some go on running.
func awaitStop(pid int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}
