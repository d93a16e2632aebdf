package settings

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vonk/vonk/backend"
)

const maxPoolFile = 1 << 20

func parseMode(v string) (fair bool, _ error) {
	return strings.EqualFold(v, "FAIR"), oneOf(v, "FIFO", "FAIR")
}

// setPoolField leaves the pool as it is if the value is blank or bad.
func setPoolField(pool *backend.Pool, field, value string) error {
	value = strings.TrimSpace(value)
	number := func(least int, into *int) error {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > math.MaxInt32 {
			return fmt.Errorf("%s %q is not a whole number from %d up", field, value, least)
		}
		*into = n
		return nil
	}
	switch strings.ToLower(field) {
	case "weight":
		return number(1, &pool.Weight)
	case "minshare":
		return number(0, &pool.MinShare)
	case "schedulingmode":
		fair, err := parseMode(value)
		pool.Fair = fair
		return err
	}
	return fmt.Errorf("%q is not one of: weight, minShare, schedulingMode", field)
}

func (s *Settings) definePool(name, definition string) error {
	var pool backend.Pool
	for pair := range strings.FieldsFuncSeq(definition, func(r rune) bool { return r == ',' }) {
		field, value, _ := strings.Cut(pair, "=")
		if err := setPoolField(&pool, strings.TrimSpace(field), value); err != nil {
			return err
		}
	}
	s.Endpoint.Pools[name] = pool
	return nil
}

type allocations struct {
	XMLName xml.Name `xml:"allocations"`
	Pools   []struct {
		XMLName xml.Name
		Name    string `xml:"name,attr"`
		Fields  []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:",any"`
}

// ReadPools adds the pools of PoolFile to a configuration. It is separate from Parse because only the driver
// has the file. As in Spark, a bad field only causes a warning.
func (s *Settings) ReadPools(config *backend.EndpointConfig, log zerolog.Logger) error {
	if !config.Fair && (s.PoolFile != "" || len(config.Pools) > 0) {
		log.Warn().Msg("pools are defined, but have no effect unless scheduler.mode is FAIR")
	}
	if s.PoolFile == "" {
		return nil
	}
	file, err := readAllocations(s.PoolFile)
	if err != nil {
		return invalid{fmt.Errorf("setting scheduler.allocation.file: %w", err)}
	}
	for _, p := range file.Pools {
		var pool backend.Pool
		for _, field := range p.Fields {
			if err := setPoolField(&pool, field.XMLName.Local, field.Value); err != nil {
				log.Warn().Msgf("%s: pool %q: %v; the default is used", s.PoolFile, p.Name, err)
			}
		}
		if _, inCode := config.Pools[p.Name]; !inCode {
			config.Pools[p.Name] = pool
		}
	}
	return nil
}

func readAllocations(path string) (parsed allocations, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return parsed, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxPoolFile+1))
	if err != nil {
		return parsed, err
	} else if len(text) > maxPoolFile {
		return parsed, fmt.Errorf("%s is over the limit of 1 MiB", path)
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The declared charset is ignored. The text has been converted to UTF-8 if it had a byte-order mark, and
	// the decoder refuses any other encoding.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
		return parsed, fmt.Errorf("%s has no <allocations> element", path)
	} else if err != nil {
		return parsed, fmt.Errorf("%s: %w", path, err)
	}
	seen := map[string]bool{}
	for i := range parsed.Pools {
		name := strings.TrimSpace(parsed.Pools[i].Name)
		switch {
		case parsed.Pools[i].XMLName.Local != "pool":
			return parsed, fmt.Errorf("%s: <%s> is not <pool>", path, parsed.Pools[i].XMLName.Local)
		case name == "":
			return parsed, fmt.Errorf("%s: pool %d has no name attribute", path, i+1)
		case seen[name]:
			return parsed, fmt.Errorf("%s: the pool %q is defined twice", path, name)
		}
		parsed.Pools[i].Name, seen[name] = name, true
	}
	return parsed, nil
}
