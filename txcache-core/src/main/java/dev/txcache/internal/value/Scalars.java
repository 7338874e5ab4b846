package dev.txcache.internal.value;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Currency;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;

/** Serializes the JDK's simple values. A format's index in the table is its id, so only append. */
@SuppressWarnings("JavaUtilDate") // the caller's choice of type
final class Scalars {
  private record Format(
      Class<?> type, BiConsumer<Object, Output> writer, Function<Input, Object> reader) {}

  private static final List<Format> FORMATS =
      List.of(
          text(String.class, text -> text),
          number(Integer.class, Integer::longValue, number -> (int) number),
          number(Long.class, Long::longValue, number -> number),
          number(Boolean.class, flag -> flag ? 1 : 0, number -> number != 0),
          number(Short.class, Short::longValue, number -> (short) number),
          number(Byte.class, Byte::longValue, number -> (byte) number),
          number(Character.class, unit -> unit, number -> (char) number),
          number(Double.class, Double::doubleToRawLongBits, Double::longBitsToDouble),
          number(Float.class, Float::floatToRawIntBits, bits -> Float.intBitsToFloat((int) bits)),
          text(BigDecimal.class, BigDecimal::new),
          text(BigInteger.class, BigInteger::new),
          text(UUID.class, UUID::fromString),
          text(URI.class, URI::create),
          text(Currency.class, Currency::getInstance),
          text(Locale.class, Locale::toLanguageTag, Locale::forLanguageTag),
          text(InetAddress.class, Scalars::parseAddress),
          optional(
              OptionalInt.class,
              OptionalInt.empty(),
              OptionalInt::getAsInt,
              number -> OptionalInt.of((int) number)),
          optional(
              OptionalLong.class, OptionalLong.empty(), OptionalLong::getAsLong, OptionalLong::of),
          optional(
              OptionalDouble.class,
              OptionalDouble.empty(),
              present -> Double.doubleToRawLongBits(present.getAsDouble()),
              bits -> OptionalDouble.of(Double.longBitsToDouble(bits))),
          format(
              Instant.class,
              (at, out) -> out.varint(at.getEpochSecond()).varint(at.getNano()),
              in -> Instant.ofEpochSecond(in.varint(), in.varint())),
          number(LocalDate.class, LocalDate::toEpochDay, LocalDate::ofEpochDay),
          number(LocalTime.class, LocalTime::toNanoOfDay, LocalTime::ofNanoOfDay),
          text(LocalDateTime.class, LocalDateTime::parse),
          text(OffsetDateTime.class, OffsetDateTime::parse),
          text(OffsetTime.class, OffsetTime::parse),
          text(ZonedDateTime.class, ZonedDateTime::parse),
          text(ZoneId.class, ZoneId::of),
          text(Duration.class, Duration::parse),
          text(Period.class, Period::parse),
          number(Year.class, Year::getValue, year -> Year.of((int) year)),
          text(YearMonth.class, YearMonth::parse),
          text(MonthDay.class, MonthDay::parse),
          format(
              Timestamp.class,
              (at, out) -> out.varint(at.getTime()).varint(at.getNanos()),
              Scalars::readTimestamp),
          number(java.sql.Date.class, Date::getTime, java.sql.Date::new),
          number(Time.class, Date::getTime, Time::new),
          number(Date.class, Date::getTime, Date::new));

  private Scalars() {}

  static void write(Object value, Output out) throws UnfitException {
    for (int i = 0; i < FORMATS.size(); i++) {
      if (FORMATS.get(i).type.isInstance(value)) {
        FORMATS.get(i).writer.accept(value, out.octet(i));
        return;
      }
    }
    throw UnfitException.ofType(value.getClass(), "has no byte form");
  }

  static Object read(Input in) {
    return FORMATS.get(in.octet()).reader.apply(in);
  }

  private static <T> Format format(
      Class<T> type, BiConsumer<T, Output> writer, Function<Input, T> reader) {
    return new Format(type, (value, out) -> writer.accept(type.cast(value), out), reader::apply);
  }

  private static <T> Format text(Class<T> type, Function<String, T> parse) {
    return text(type, Object::toString, parse);
  }

  private static <T> Format text(
      Class<T> type, Function<T, String> print, Function<String, T> parse) {
    return format(type, (value, out) -> out.text(print.apply(value)), in -> parse.apply(in.text()));
  }

  private static <T> Format number(Class<T> type, ToLongFunction<T> to, LongFunction<T> from) {
    return format(
        type, (value, out) -> out.varint(to.applyAsLong(value)), in -> from.apply(in.varint()));
  }

  private static <T> Format optional(
      Class<T> type, T empty, ToLongFunction<T> to, LongFunction<T> from) {
    return format(
        type,
        (value, out) -> {
          out.octet(value.equals(empty) ? 0 : 1);
          out.varint(value.equals(empty) ? 0 : to.applyAsLong(value));
        },
        in -> {
          boolean isEmpty = in.octet() == 0;
          T present = from.apply(in.varint());
          return isEmpty ? empty : present;
        });
  }

  private static Timestamp readTimestamp(Input in) {
    Timestamp at = new Timestamp(in.varint());
    at.setNanos((int) in.varint());
    return at;
  }

  /** Parses "name/literal" or "/literal". Only the literal is resolved, so DNS is never queried. */
  @SuppressWarnings("AddressSelection")
  private static InetAddress parseAddress(String text) {
    int slash = text.lastIndexOf('/');
    try {
      InetAddress bare = InetAddress.getByName(text.substring(slash + 1));
      return slash == 0
          ? bare
          : InetAddress.getByAddress(text.substring(0, slash), bare.getAddress());
    } catch (UnknownHostException e) {
      throw new MalformedException("an address is not one");
    }
  }
}
