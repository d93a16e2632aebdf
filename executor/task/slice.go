package task

import "math"

// Slice is the part of a shuffle that one partition reads: from each map of a range, the segments of a range
// of reducers. Each range includes its From and not its To.
type Slice struct {
	FromReducer, ToReducer int
	FromMap, ToMap         int
	// Of all those bytes, the partition gets the records that start in this range.
	FromByte, ToByte int64
}

// LastByte is the ToByte of a slice that goes on to the end.
const LastByte = math.MaxInt64
