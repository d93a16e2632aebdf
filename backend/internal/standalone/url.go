package standalone

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// DefaultPort is where a master listens unless told otherwise.
const DefaultPort = 7077

// ParseURL returns the addresses in vonk://host:port[,host:port]. The scheme may
// also be spark, and a port may be left out.
func ParseURL(url string) (addresses []string, _ error) {
	scheme, hosts, _ := strings.Cut(strings.TrimSpace(url), "://")
	if scheme = strings.ToLower(scheme); scheme != "vonk" && scheme != "spark" {
		return nil, fmt.Errorf("bad master URL %q: use vonk://HOST:PORT", url)
	}
	for address := range strings.SplitSeq(strings.TrimSuffix(hosts, "/"), ",") {
		address = strings.TrimSpace(address)
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			address = fmt.Sprint(address, ":", DefaultPort)
		}
		host, port, err := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 64); err != nil || host == "" || strings.ContainsAny(host, "/ ") || number < 1 || number > 65535 {
			return nil, fmt.Errorf("bad master URL %q: use vonk://HOST:PORT, with commas between several masters", url)
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}
