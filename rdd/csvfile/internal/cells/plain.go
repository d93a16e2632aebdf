package cells

import "time"

// These are fast paths for cells in the formats that programs write. They give the same results as the general
// parsers.

// plainInt reads up to 18 digits, perhaps after a minus.
func plainInt(text string) (n int64, ok bool) {
	digits := text
	if len(text) > 1 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 18 {
		return 0, false
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*n + int64(digit)
	}
	if len(digits) < len(text) {
		n = -n
	}
	return n, true
}

var powersOfTen = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// plainFloat reads a number such as -12.50 with up to 15 digits. Both the digits and the power of
// ten are then exact as floats, so their quotient is rounded correctly.
func plainFloat(text string, point byte) (x float64, ok bool) {
	digits := text
	if len(text) > 1 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 15 {
		return 0, false
	}
	n, decimals := int64(0), 0
	for i := range len(digits) {
		if digit := digits[i] - '0'; digit <= 9 {
			n = 10*n + int64(digit)
		} else if digits[i] == point && decimals == 0 && i+1 < len(digits) {
			decimals = len(digits) - i - 1
		} else {
			return 0, false
		}
	}
	if x = float64(n) / powersOfTen[decimals]; len(digits) < len(text) {
		x = -x
	}
	return x, true
}

// twoDigits returns the number at an offset, or 100 if there are not two digits.
func twoDigits(text string, i int) int {
	tens, ones := text[i]-'0', text[i+1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(10*tens + ones)
}

var daysInMonth = [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// plainTime reads 2024-01-31 and 2024-01-31T15:04:05Z, the latter also with a space or without
// the Z. It leaves a leap day to the general rules.
func plainTime(text string, location *time.Location) (t time.Time, ok bool) {
	const dateLength, timeLength = len(time.DateOnly), len(time.DateTime)
	if len(text) == timeLength+1 && text[timeLength] == 'Z' {
		text, location = text[:timeLength], time.UTC
	}
	if location != time.UTC || len(text) != dateLength && len(text) != timeLength || text[4] != '-' || text[7] != '-' {
		return t, false
	}
	century, year, month, day := twoDigits(text, 0), twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	if century > 99 || year > 99 || month > 12 || day < 1 || day > daysInMonth[month] {
		return t, false
	}
	var hour, minute, second int
	if len(text) == timeLength {
		hour, minute, second = twoDigits(text, 11), twoDigits(text, 14), twoDigits(text, 17)
		if text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' || hour > 23 || minute > 59 || second > 59 {
			return t, false
		}
	}
	return time.Date(100*century+year, time.Month(month), day, hour, minute, second, 0, time.UTC), true
}
