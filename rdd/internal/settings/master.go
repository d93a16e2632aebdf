package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/vonk/vonk/backend/cluster"
)

// MasterKind says where executors come from.
type MasterKind int

// The kinds of master.
const (
	Local MasterKind = iota
	LocalCluster
	Standalone
	Sim
	Kubernetes
)

// Master is a parsed master URL. Fields that the URL does not give are zero.
type Master struct {
	URL            string
	Kind           MasterKind
	Workers, Cores int
	Memory         int64
	MaxFailures    int
	Addresses      []string
	// Server is a Kubernetes API server.
	Server string
}

const number = `([1-9]\d{0,5})`

var (
	localURL        = regexp.MustCompile(`^local(?:\[(?:\*|` + number + `)(?:,` + number + `)?\])?$`)
	localClusterURL = regexp.MustCompile(`^local-cluster\[` + number + `,` + number + `,([1-9]\d{0,7})\]$`)
	simURL          = regexp.MustCompile(`^sim\[` + number + `,` + number + `\]$`)
)

func parseMaster(url string) (m Master, err error) {
	m.URL = url
	compact := strings.ToLower(strings.ReplaceAll(url, " ", ""))
	var n [3]int
	matches := func(pattern *regexp.Regexp) bool {
		groups := pattern.FindStringSubmatch(compact)
		for i := 1; i < len(groups); i++ {
			n[i-1], _ = strconv.Atoi(groups[i]) // an absent group is zero
		}
		return groups != nil
	}
	switch {
	case compact == "local":
		m.Workers, m.Cores = 1, 1
	case matches(localURL):
		m.Workers, m.Cores, m.MaxFailures = 1, n[0], n[1]
	case matches(localClusterURL):
		m.Kind, m.Workers, m.Cores, m.Memory = LocalCluster, n[0], n[1], int64(n[2])*mib
	case matches(simURL):
		m.Kind, m.Workers, m.Cores = Sim, n[0], n[1]
	case strings.HasPrefix(compact, "vonk://"), strings.HasPrefix(compact, "spark://"):
		m.Kind = Standalone
		m.Addresses, err = cluster.ParseURL(url)
	case strings.HasPrefix(compact, cluster.KubernetesScheme):
		m.Kind = Kubernetes
		m.Server, err = parseServer(url)
	default:
		err = fmt.Errorf("bad master URL %q: use local, local[N], local[*], local[N,FAILURES], "+
			"local-cluster[WORKERS,CORES,MiB], vonk://HOST:PORT, k8s://URL or sim[EXECUTORS,CORES], with numbers from 1", url)
	}
	return m, err
}
