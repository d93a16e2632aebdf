package kubernetes

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/vonk/vonk/backend/internal/standalone"
)

const (
	launchVersion = "1"
	// driverLaunch starts the launch of a driver, and the folder of its parcel follows. An image of the first
	// release refuses that with both versions named.
	driverLaunch = "2:"
	// maxLaunch is a little less than Linux allows one environment variable.
	maxLaunch = 127 << 10
)

// launch is what pods need to know of their application. It travels in the Secret,
// because arguments, settings and variables may hold credentials.
type launch struct {
	App         string
	Application standalone.ApplicationDescription
	Timeout     time.Duration
}

func (l launch) encode() (string, error) {
	packed, err := msgpack.Marshal(l)
	text := launchVersion + ":" + base64.StdEncoding.EncodeToString(packed)
	if len(text) > maxLaunch {
		return "", errors.New("the program's arguments and settings are over the 95 KiB that a pod can be given: put them in a side file")
	}
	return text, err
}

func decodeLaunch(text string) (l launch, _ error) {
	version, encoded, found := strings.Cut(text, ":")
	if !found {
		return l, fmt.Errorf("%s is not set: only a pod that vonk submit has created can run this command", launchVariable)
	} else if version != launchVersion {
		return l, fmt.Errorf("the image's vonk reads version %s of an application's description, and got version %s: use the same release in both places", launchVersion, version)
	}
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return l, err
	}
	err = msgpack.Unmarshal(packed, &l)
	return l, err
}
