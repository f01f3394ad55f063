/** Surefire runs each method whose name starts with "test", with no framework. */
public class YearsTest {
  public void testEveryFourthCenturyIsLeap() {
    assert Years.isLeap(2024) && !Years.isLeap(1900);
    assert Years.isLeap(2000) : "2000 was a leap year";
  }
}
