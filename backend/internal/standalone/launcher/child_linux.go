package launcher

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// childAttributes wakes a stopped executor when its worker dies, so that the executor can notice and
// exit. The kernel does that for an orphaned process group anyway, but not if the adopting process is
// in the same session, as in some containers. A driver has no link to its worker, and is killed instead.
func childAttributes(driver bool) *syscall.SysProcAttr {
	if driver {
		return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	}
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
}

// awaitStop returns when all threads of a child have stopped, or the child has ended. SIGSTOP alone
// leaves some threads running for a moment.
func awaitStop(pid int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}
