"""Publishes each line of `seld-tf stream` to an MQTT broker, under seld/KIND. It needs paho-mqtt.

seld-tf stream --array respeaker_usb --device respeaker | python to_mqtt.py localhost 1883
"""

import json
import sys

from paho.mqtt.client import CallbackAPIVersion, Client

client = Client(CallbackAPIVersion.VERSION2)
client.max_queued_messages_set(10_000)  # while the broker is away
client.connect(sys.argv[1], int(sys.argv[2]))
client.loop_start()
sent = None
for line in sys.stdin:
    sent = client.publish(f"seld/{json.loads(line)['kind']}", line.strip(), qos=1)
if sent:
    sent.wait_for_publish(timeout=5)
client.disconnect()
