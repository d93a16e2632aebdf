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

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/daemon"
	"github.com/vonk/vonk/backend/ui"
)

const kubernetesMasterCommand = "kubernetes-master"

func isKubernetes(master string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(master)), cluster.KubernetesScheme)
}

// startKubernetesMaster starts the master that a k8s:// URL needs, for this process or for the
// program that replaces it. The master is a separate process in its own session, so that it
// can delete the pods however the driver ends.
func startKubernetesMaster(settings map[string]string) error {
	if !isKubernetes(settings["master"]) {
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
	return errors.Join(err, os.Setenv(daemon.KubernetesMasterVariable, strings.TrimSpace(contact)))
}

func newKubernetesMaster() *cobra.Command {
	return &cobra.Command{
		Use: kubernetesMasterCommand, Short: "Keep a driver's pods, until standard input ends", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return failed(serveKubernetesMaster(cmd)) },
	}
}

func serveKubernetesMaster(cmd *cobra.Command) error {
	// Survive SIGPIPE, so that printing after the driver's terminal is gone does not end the
	// clean-up. Survive SIGHUP too: the driver may run under nohup, so it decides whether a
	// hang-up ends the application.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error also means that the driver is gone
		stop()
	}()
	return daemon.RunKubernetesMaster(ctx, daemon.KubernetesMasterConfig{Ready: printTo(cmd), Log: ui.NewLogger(zerolog.ErrorLevel)})
}

func newKubernetesPod() *cobra.Command {
	return &cobra.Command{
		Use: daemon.PodCommand + " DIR", Short: "Run the executor or the driver of this pod", Hidden: true, Args: arguments(1, 1),
		Run: func(_ *cobra.Command, args []string) {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			code := daemon.RunPod(ctx, args[0])
			stop()
			os.Exit(code)
		},
	}
}
