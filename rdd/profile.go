package rdd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// cpuProfile is whole once it is closed.
type cpuProfile struct{ file *os.File }

// startProfile profiles this process, if the setting profile.dir asks for that.
func (app *application) startProfile(process string) error {
	dir := app.settings.ProfileDir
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
	app.closers = append(app.closers, p)
	return nil
}

func (p cpuProfile) Close() error {
	pprof.StopCPUProfile()
	return p.file.Close()
}
