package reverse

import "testing"

func TestKeepsAccentedLetters(t *testing.T) {
	if got := Reverse("café"); got != "éfac" {
		t.Fatalf("got %q", got)
	}
}
