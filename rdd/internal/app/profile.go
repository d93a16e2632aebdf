package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/vonk/vonk/rdd/internal/settings"
)

// cpuProfile's file is complete only after Close.
type cpuProfile struct{ file *os.File }

// startProfile profiles this process, if the setting profile.dir asks for that.
func startProfile(s *settings.Settings, process string, toClose *closers) error {
	dir := s.ProfileDir
	if dir == "" {
		return nil
	}
	var p cpuProfile
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		p.file, err = os.Create(filepath.Join(dir, process+".pprof"))
	}
	if err == nil {
		if err = pprof.StartCPUProfile(p.file); err != nil {
			err = errors.Join(err, p.file.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("setting profile.dir: %w", err)
	}
	*toClose = append(*toClose, p)
	return nil
}

func (p cpuProfile) Close() error {
	pprof.StopCPUProfile()
	return p.file.Close()
}
