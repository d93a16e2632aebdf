package ui

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

// ServerConfig describes the HTTP port of a long-lived process.
type ServerConfig struct {
	Host string
	Port int
	// Tries is how many ports from Port on may be tried, if more than one.
	Tries int
	// Health says what is wrong with the process, or returns nil.
	Health func() error
}

// Server serves /healthz.
type Server struct {
	http     *http.Server
	listener net.Listener
}

// Serve starts listening.
func Serve(config ServerConfig) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(config.Host, fmt.Sprint(config.Port)))
	for try := 1; try < config.Tries && errors.Is(err, syscall.EADDRINUSE); try++ {
		listener, err = net.Listen("tcp", net.JoinHostPort(config.Host, fmt.Sprint(config.Port+try)))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := config.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	s := &Server{&http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}, listener}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
}

// URL returns where the server is.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Close stops it.
func (s *Server) Close() error { return s.http.Close() }
