public class Years {
  /** By the Gregorian calendar. */
  public static boolean isLeap(int year) {
    return year % 4 == 0 && year % 100 != 0;
  }
}
