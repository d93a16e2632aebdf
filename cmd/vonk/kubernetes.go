package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/kubernetes"
	"github.com/vonk/vonk/backend/kubernetes/pods"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rpcenv"
)

const (
	kubernetesMasterCommand = "kubernetes-master"
	// driverSilence outlasts any likely network.timeout. A driver that dies is noticed at once.
	driverSilence = time.Hour
)

// startKubernetesMaster gives this process, or the program that it becomes, the
// master that k8s:// needs. That is a process in a session of its own, so that it
// can delete the pods however the driver ends.
func startKubernetesMaster(settings map[string]string) error {
	if !strings.HasPrefix(strings.ToLower(strings.TrimSpace(settings["master"])), pods.Scheme) {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	defer held.Close()
	master := exec.Command(self, kubernetesMasterCommand)
	master.Stdin, master.Stderr, master.SysProcAttr = lifeline, os.Stderr, &syscall.SysProcAttr{Setsid: true}
	output, err := master.StdoutPipe()
	if err != nil {
		return err
	}
	defer output.Close()
	if err := master.Start(); err != nil {
		return err
	}
	contact, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the master for Kubernetes did not start: %w", master.Wait())
	}
	_, err = syscall.Dup(int(held.Fd())) // a duplicate stays open across exec, until the driver ends
	return errors.Join(err, os.Setenv(pods.MasterVariable, strings.TrimSpace(contact)))
}

func newKubernetesMaster() *cobra.Command {
	return &cobra.Command{
		Use: kubernetesMasterCommand, Short: "Keep a driver's pods, until standard input ends", Hidden: true, Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error { return failed(serveKubernetesMaster()) },
	}
}

func serveKubernetesMaster() error {
	// With the driver's terminal gone, printing must not end the clean-up. What a
	// hang-up means is for the driver to say, which may run under nohup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	secret := rpcenv.NewSecret()
	env, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:0", Secret: secret, Timeout: driverSilence, Log: ui.NewLogger(zerolog.ErrorLevel)})
	if err != nil {
		return err
	}
	master, err := env.Spawn(standalone.MasterName, kubernetes.NewMaster(secret))
	if err != nil {
		return err
	}
	fmt.Printf("%s@%s\n", secret, env.Address())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
		stop()
	}()
	context.AfterFunc(ctx, func() { env.System().Send(master, kubernetes.Shutdown{}) })
	return env.System().Join(context.Background(), master)
}

func newKubernetesPod() *cobra.Command {
	return &cobra.Command{
		Use: kubernetes.PodCommand + " DIR", Short: "Run the executor of this pod", Hidden: true, Args: arguments(1, 1),
		Run: func(_ *cobra.Command, args []string) {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			code := kubernetes.RunPod(ctx, args[0])
			stop()
			os.Exit(code)
		},
	}
}
