package main

import (
	"cmp"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/executor/scratch"
)

func newSubmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] PACKAGE|BINARY [ARG...]",
		Short: "Run your own program",
		Long: `Run your own program, with settings from the command line.

A package is built with "go build" first, and what "vonk vet" finds in it is
shown as warnings. The program runs here, as the driver, and the workers of a
cluster fetch its binary from it. What follows the program is its own arguments.
The exit status is the program's.

With --deploy-mode cluster, a package is built for the workers' OS and CPU, and the
cluster runs the driver. The command prints the application's id and exits. Give
that id to "vonk wait", "vonk logs" and "vonk kill".`,
		Example: "  vonk submit --master vonk://10.0.0.1:7077 --conf driver.host=10.0.0.9 ./cmd/report 2024/",
		Args:    arguments(1, -1),
	}
	cmd.Flags().SetInterspersed(false)
	settings := addDeployFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		name := strings.TrimSuffix(filepath.Base(target), ".go")
		given, err := settings(name)
		if err != nil {
			return err
		}
		info, err := os.Stat(target)
		if err != nil && (filepath.IsAbs(args[0]) || strings.HasPrefix(args[0], ".")) { // such a path cannot be an import path
			return failed(fmt.Errorf("no package or binary at %s: %w", args[0], errors.Unwrap(err)))
		}
		switch isPackage := err != nil || info.IsDir() || strings.HasSuffix(target, ".go"); {
		case !isPackage && info.Mode()&0o111 == 0:
			return failed(fmt.Errorf("%s is not executable: submit a binary, a package or a .go file", args[0]))
		case !isPackage && asksForCluster(given):
			return handOver(cmd, given, args[1:], platformOf(target), func(string) (string, error) { return target, nil })
		case asksForCluster(given):
			return handOverPackage(cmd, given, args[0], name, args[1:])
		case isPackage:
			var dir *scratch.Dir
			if dir, target, err = build(args[0], name); err == nil {
				err = dir.Bequeath() // the first build after the program has ended removes the folder
			}
			if err != nil {
				return failed(err)
			}
		}
		return failed(execProgram(target, args[1:], given))
	}
	return cmd
}

// handOverPackage builds a package for the cluster's machines, and hands it over.
func handOverPackage(cmd *cobra.Command, settings map[string]string, pkg, name string, args []string) error {
	var dir *scratch.Dir
	defer func() {
		if dir != nil {
			_ = dir.Remove() // the next build removes what is left
		}
	}()
	return handOver(cmd, settings, args, "", func(platform string) (binary string, err error) {
		system, processor, _ := strings.Cut(platform, "/")
		if err = errors.Join(os.Setenv("GOOS", system), os.Setenv("GOARCH", processor)); err == nil { // for vet too
			dir, binary, err = build(pkg, name)
		}
		return binary, err
	})
}

// execProgram replaces this process by the program, so that signals and the exit status need
// no forwarding.
func execProgram(binary string, args []string, settings map[string]string) error {
	encoded, err := json.Marshal(settings)
	if err == nil {
		err = os.Setenv(cluster.SettingsVariable, string(encoded))
	}
	if err == nil {
		err = checkPlatform(binary)
	}
	if err == nil {
		err = startKubernetesMaster(settings)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", binary, syscall.Exec(binary, append([]string{binary}, args...), os.Environ()))
}

// platformOf returns "" for what is no Go program. That may be a script which starts one.
func platformOf(binary string) string {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return ""
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	return strings.TrimSuffix(built["GOOS"]+"/"+built["GOARCH"], "/")
}

func checkPlatform(binary string) error {
	if platform := platformOf(binary); platform != "" && platform != cluster.Platform {
		return fmt.Errorf("the program is built for %s, and this machine runs %s: the driver and the workers need the same OS and CPU", platform, cluster.Platform)
	}
	return nil
}

// build compiles the package into a scratch folder, and shows what vet finds in the package.
func build(pkg, name string) (_ *scratch.Dir, binary string, _ error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, "", err
	}
	dir, err := scratch.Make(scratch.NewPath(filepath.Join(cache, "vonk", "builds")))
	if err != nil {
		return nil, "", err
	}
	binary = filepath.Join(dir.Path(), name)
	folder, pattern := locate(pkg)
	compiler := exec.Command("go", "build", "-o", binary, "--", pattern)
	compiler.Dir, compiler.Env = folder, buildEnv()
	compiler.Stdout, compiler.Stderr = os.Stderr, os.Stderr
	if err = compiler.Run(); err != nil && folder == "" {
		err = fmt.Errorf("there is no file or folder %s, and building it as an import path failed: %w", pkg, err)
	} else if err != nil {
		err = fmt.Errorf("building %s failed: %w", pkg, err)
	} else if _, notProgram := buildinfo.ReadFile(binary); notProgram != nil {
		err = fmt.Errorf("%s is not a main package: submit the package that holds func main", pkg)
	}
	if err != nil {
		return nil, "", errors.Join(err, dir.Remove())
	}
	warn(pkg)
	return dir, binary, nil
}

// locate returns the folder to run the go command in, and the package's pattern there. A
// folder or a file may be in a module of its own.
func locate(pkg string) (dir, pattern string) {
	switch info, err := os.Stat(pkg); {
	case err != nil:
		return "", pkg
	case info.IsDir():
		return pkg, "."
	default:
		return filepath.Dir(pkg), "./" + filepath.Base(pkg)
	}
}

// buildEnv asks for a static binary, which also runs on workers that have another C library.
// Vet uses the same environment, so it finds every package in the build cache.
func buildEnv() []string {
	return append(os.Environ(), "CGO_ENABLED="+cmp.Or(os.Getenv("CGO_ENABLED"), "0"))
}
