//go:build !linux

package launcher

import "syscall"

// childAttributes leaves it to the kernel to wake a stopped executor whose worker
// dies, as it does for any orphaned group. A driver that outlives its worker ends when
// the master removes its application.
func childAttributes(bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// awaitStop does not wait: without waitid, checking on the child could reap it.
func awaitStop(int) {}
