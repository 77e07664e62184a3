// Lights the LED when the pump looks worn, or when its readings cannot be scored.
#include "pump.h"

void setup() {
    Serial.begin(115200);
    pinMode(LED_BUILTIN, OUTPUT);
    if (pump_self_test() != 0) {
        Serial.println(F("self-test failed"));
        digitalWrite(LED_BUILTIN, HIGH);
        while (true) {}
    }
    Serial.println(F("self-test passed"));
}

void loop() {
    pump_input reading;
    reading.vibration = analogRead(A0);
    reading.temperature = analogRead(A1);
    reading.current = analogRead(A2);

    uint16_t worn;
    if (pump_probability(&reading, &worn) == PUMP_OK) {
        Serial.print(F("worn, per mille: "));
        Serial.println(worn * 1000UL / PUMP_ONE);
        digitalWrite(LED_BUILTIN, worn > PUMP_ONE / 2 ? HIGH : LOW);
    } else {
        Serial.println(F("no score"));
        digitalWrite(LED_BUILTIN, HIGH);
    }
    delay(1000);
}
