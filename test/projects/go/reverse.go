package reverse

// Reverse returns the characters of text, the last one first.
func Reverse(text string) string {
	chars := []byte(text)
	for i, j := 0, len(chars)-1; i < j; i, j = i+1, j-1 {
		chars[i], chars[j] = chars[j], chars[i]
	}
	return string(chars)
}
