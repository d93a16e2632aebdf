// Package daemon runs the long-lived processes of a cluster. The vonk command only adds
// flags and signal handling. This package links the clients of etcd and Kubernetes, which
// package rdd does not.
//
// Each Run function serves until its context ends. A master with one worker:
//
//	node := daemon.Node{Host: "127.0.0.1"}
//	err := daemon.RunMaster(ctx, daemon.MasterConfig{Node: node, Ready: func(url string) {
//		go daemon.RunWorker(ctx, daemon.WorkerConfig{Node: node, MasterURL: url, Cores: 2, Memory: 1 << 30})
//	}})
//
// A [Client], [Status] and [Kill] talk to a running master. All of them use the cluster secret
// that rpcenv.LoadSecret finds.
package daemon
