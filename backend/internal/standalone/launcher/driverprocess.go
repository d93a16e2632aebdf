package launcher

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/scratch"
)

// DriverProcess is one attempt at running a submitted driver, on a worker or in a pod.
type DriverProcess struct {
	Key    standalone.DriverKey
	Driver standalone.DriverDescription
	// WorkDir gets a scratch folder for the driver's files, and Place puts each there.
	WorkDir string
	Place   func(file standalone.DriverFile, path string) error
	// Fallback is the driver's working folder if this machine lacks the submitter's. It is made when needed.
	Fallback string
	// Defaults give way to the submitter's settings, and Settings beat them. Env beats its variables.
	Defaults, Settings map[string]string
	Env                []string
	Output             io.Writer
}

// Run returns when the process and its descendants are gone. When ctx ends, the driver is asked to end.
// When abort ends, the driver is killed.
func (p DriverProcess) Run(ctx, abort context.Context) standalone.DriverExit {
	exit, err := p.run(ctx, abort)
	if err != nil {
		return p.NeverRan(err)
	}
	return exit
}

// NeverRan returns the exit of a driver that could not be started, and puts the cause in its output.
func (p DriverProcess) NeverRan(cause error) standalone.DriverExit {
	fmt.Fprintf(p.Output, "vonk: cannot start the driver: %v\n", cause)
	return standalone.DriverExit{Code: -1, Reason: cause.Error(), NeverRan: true}
}

func (p DriverProcess) run(ctx, abort context.Context) (none standalone.DriverExit, _ error) {
	home, err := scratch.Make(scratch.NewPath(p.WorkDir))
	if err != nil {
		return none, err
	}
	defer func() { _ = home.Remove() }() // the next launch removes what is left
	settings := map[string]string{}
	maps.Copy(settings, p.Defaults)
	maps.Copy(settings, p.Driver.Settings)
	maps.Copy(settings, p.Settings)
	program, err := p.stage(home.Path(), settings)
	if err != nil {
		return none, err
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return none, err
	}
	child := childProcess{args: append([]string{program}, p.Driver.Args...), output: p.Output, abort: abort}
	if child.dir, err = p.workingFolder(); err != nil {
		return none, err
	}
	child.env = slices.Concat(os.Environ(), []string{fmt.Sprint("GOMEMLIMIT=", p.Driver.Memory), "PWD=" + child.dir}, p.Driver.Env, p.Env, []string{
		standalone.SettingsVariable + "=" + string(encoded),
		standalone.SubmissionVariable + "=" + p.Key.App, standalone.AttemptVariable + "=" + strconv.Itoa(p.Key.Attempt),
	})
	if err := cmp.Or(ctx.Err(), abort.Err()); err != nil {
		return none, err
	}
	// The kernel kills the driver when the thread that started it ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	exit, err := child.run(ctx, &childHandle{ended: make(chan struct{})}, func() {})
	return standalone.DriverExit{Code: exit.Code, Reason: exit.Reason}, err
}

// stage puts the files under home, and their new paths in the settings. It returns the program's path.
func (p DriverProcess) stage(home string, settings map[string]string) (program string, _ error) {
	var sideFiles []string
	for i, f := range p.Driver.Files {
		path := filepath.Join(home, strconv.Itoa(i), filepath.Base(f.Name))
		if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		if err := p.Place(f, path); err != nil {
			return "", err
		}
		switch f.Setting {
		case "":
			program = path
		case standalone.SideFilesSetting:
			sideFiles = append(sideFiles, path)
		default:
			settings[f.Setting] = path
		}
	}
	if len(sideFiles) > 0 {
		var list strings.Builder
		if err := csv.NewWriter(&list).WriteAll([][]string{sideFiles}); err != nil {
			return "", err
		}
		settings[standalone.SideFilesSetting] = strings.TrimSuffix(list.String(), "\n")
	}
	if program == "" {
		return os.Executable()
	}
	return program, nil
}

// workingFolder gives relative paths the meaning that they have in client mode, where that is possible.
func (p DriverProcess) workingFolder() (string, error) {
	if info, err := os.Stat(p.Driver.Dir); err == nil && info.IsDir() && unix.Access(p.Driver.Dir, unix.X_OK) == nil {
		return p.Driver.Dir, nil
	}
	fmt.Fprintf(p.Output, "vonk: this machine lacks the submitter's folder, so relative paths start at %s\n", p.Fallback)
	return p.Fallback, os.MkdirAll(p.Fallback, 0o700)
}
