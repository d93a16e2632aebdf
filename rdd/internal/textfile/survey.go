package textfile

import (
	"fmt"

	"github.com/vonk/vonk/rdd/format"
)

// Survey is what a format.Surveyor found in a Partial split.
type Survey struct {
	// Divided is false if the file turned out to be read in one piece.
	Divided bool
	Summary []byte
}

// Survey runs the surveyor on the split, if the file is divided.
func (o *Opened) Survey(surveyor format.Surveyor) (Survey, error) {
	if !o.Divided() {
		return Survey{}, nil
	}
	summary, err := surveyor.Survey(o)
	return Survey{true, summary}, err
}

// AddHints sets the Hint of each split of a divided file. It takes a survey for each Partial split, in order.
func AddHints(partitions [][]Split, surveys []Survey, surveyor format.Surveyor) error {
	var file []*Split
	var summaries [][]byte
	for _, splits := range partitions {
		for i := range splits {
			s := &splits[i]
			if !s.Partial() {
				continue
			}
			survey := surveys[0]
			if surveys = surveys[1:]; !survey.Divided {
				continue
			}
			if file, summaries = append(file, s), append(summaries, survey.Summary); s.End < s.Size {
				continue
			}
			hints, err := surveyor.Hints(summaries)
			if err == nil && len(hints) != len(file) {
				err = fmt.Errorf("the format gave %d hints for %d splits", len(hints), len(file))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.Path, err)
			}
			for j, hint := range hints {
				file[j].Hint = hint
			}
			file, summaries = nil, nil
		}
	}
	return nil
}
